"""`--set KEY=VALUE`, read and checked against the environment's constructor."""

import ast
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

from ondemand_agent.spelling import suggestion

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf, "infinity": math.inf}
_TAKEN_BY_GYMNASIUM = ("max_episode_steps", "disable_env_checker")


class _WordsToConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_WORDS[node.id.lower()]) if node.id.lower() in _WORDS else node


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """The keywords that `KEY=VALUE` texts give. Of a repeated key, the last counts."""
    keywords = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not key.isidentifier():
            raise ValueError(f"--set cannot read {setting!r}. Write KEY=VALUE, such as --set size=8.")
        keywords[key] = _value(key, text)
    return keywords


def check_keywords(env_id: str, creator: Callable[..., Any], keywords: dict[str, Any]) -> None:
    """Refuse a keyword that `creator` does not take, and text for a switch, where any text would mean true."""
    parameters = inspect.signature(creator).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key, value in keywords.items():
        if key in parameters:
            switch = isinstance(parameters[key].default, bool) and "str" not in str(parameters[key].annotation)
            if switch and isinstance(value, str):
                raise ValueError(f"{key} cannot be {value!r}. Write --set {key}=true or --set {key}=false.")
        elif not takes_any and key not in _TAKEN_BY_GYMNASIUM:
            offer = f"Its keywords are {', '.join(parameters)}." if parameters else "It takes none: leave out --set."
            raise ValueError(f"{env_id} has no keyword {key!r}. {suggestion(key, parameters)}{offer}")


def _value(key: str, text: str) -> Any:
    try:
        return ast.literal_eval(_WordsToConstants().visit(ast.parse(text, mode="eval")))
    except (SyntaxError, ValueError, TypeError):
        if text.startswith(("[", "(", "{")):
            raise ValueError(
                f"--set cannot read {text!r} as the value of {key}. Close its brackets, quote any text in it, "
                f"and quote the whole for the shell: --set \"{key}=[1, 'a']\"."
            ) from None
        return text
