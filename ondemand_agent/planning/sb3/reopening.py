"""A policy that grew sure of itself on the last model must be able to change its mind on the next."""

from typing import Any

import torch
from gymnasium import spaces

from ondemand_agent.data.encoding import Array

_LOG_STD = -1.0
_WIDEST_LOGITS = 4.0
_CLIPPED_AT = 1.1
_TANH_FLAT_AT = 2.5


def reopen(model: Any, states: Array) -> None:
    """Restore the policy's noise, and draw its outputs at `states` back from where gradients vanish."""
    policy = model.policy
    head = getattr(policy, "action_net", None) or getattr(getattr(policy, "actor", None), "mu", None)
    layers = [layer for layer in head.modules() if isinstance(layer, torch.nn.Linear)] if head else []
    if not layers:
        return
    last, outputs = layers[-1], []
    with last.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output)):
        model.predict(states, deterministic=True)
    if isinstance(model.action_space, spaces.Box):
        excess = outputs[0].abs().mean(dim=0) / (_TANH_FLAT_AT if policy.squash_output else _CLIPPED_AT)
    else:
        excess = (outputs[0].amax(dim=1) - outputs[0].amin(dim=1)).mean()[None] / _WIDEST_LOGITS
    with torch.no_grad():
        last.weight.div_(excess.clamp(min=1)[:, None])
        if last.bias is not None:
            last.bias.div_(excess.clamp(min=1))
        if hasattr(policy, "log_std") and not model.use_sde:
            policy.log_std.fill_(model.policy_kwargs.get("log_std_init", _LOG_STD))
    if hasattr(model, "weights"):  # ARS trains a flat copy of its policy.
        model.weights = torch.nn.utils.parameters_to_vector(policy.parameters()).detach()
