"""The spaces of a journal in plain values, and how an agent's differ from them."""

from collections.abc import Iterator
from typing import Any

from ondemand_agent.data.encoding import SpaceLayout

Description = dict[str, Any]


def describe(layout: SpaceLayout) -> Description:
    if not layout.keyed:
        return layout.blocks[layout.role].describe()
    return {"kind": "Dict", "blocks": {name: block.describe() for name, block in layout.blocks.items()}}


def differences(stored: Description, layout: SpaceLayout) -> Iterator[str]:
    """Each way in which the space of `layout` is not the stored one. The order of a Dict's keys is none."""
    given = describe(layout)
    if not stored["kind"] == given["kind"] == "Dict":
        yield from _block_differences(f"the {layout.role}", stored, given)
        return
    for name in sorted(stored["blocks"] | given["blocks"]):
        label = f"{layout.role} block {name!r}"
        if name not in stored["blocks"]:
            yield f"{label} is not in the journal"
        elif name not in given["blocks"]:
            yield f"{label} is only in the journal"
        else:
            yield from _block_differences(label, stored["blocks"][name], given["blocks"][name])


def _block_differences(label: str, stored: Description, given: Description) -> Iterator[str]:
    """The first difference, if there is one: the others tend to follow from it."""
    for field in ("kind", "shape", "dtype", "low", "high"):
        there, here = stored[field], given[field]
        if there == here:
            continue
        if field in ("low", "high"):
            at = next(at for at, (first, second) in enumerate(zip(there, here, strict=True)) if first != second)
            there, here = ("unbounded" if ends[at] is None else ends[at] for ends in (there, here))
            field = f"{field}[{at}]" if len(given[field]) > 1 else field
        yield f"{label} has {field} {there} in the journal and {here} here"
        return
