"""Imports point down the layers, and each heavy library has one importer."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    {"__init__", "__main__", "cli", "plots", "episode", "agent", "controller"},
    {"subsolvers"},
    {"simulation", "exploration", "replanning", "limits", "baseline", "forecast"},
    {"model"},
    {"encoding", "knowledge", "step", "journal", "record", "experience", "checks", "threads"},
]
DEPTHS = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports(package):
    """Each file's path within the package, with each module that it imports, as a list of parts."""
    for path in (ROOT / package).rglob("*.py"):
        own = path.relative_to(ROOT / package).with_suffix("").as_posix()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((own, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{own} has a relative import."
                yield own, node.module.split(".")


def test_imports_point_down():
    for own, (package, first, *_) in ((own, [*parts, "__init__"]) for own, parts in imports("ondemand_agent")):
        if package == "ondemand_agent":
            assert DEPTHS[own.split("/")[0]] <= DEPTHS[first], f"{own} imports {first}."


@pytest.mark.parametrize(
    ("libraries", "home"), [({"GPy"}, "model/gp"), ({"torch", "stable_baselines3", "sb3_contrib"}, "subsolvers/sb3/")]
)
def test_a_heavy_library_has_one_importer(libraries, home):
    importers = {own for own, parts in imports("ondemand_agent") if parts[0] in libraries}
    assert importers
    assert {own for own in importers if not own.startswith(home)} == set()


def test_the_environments_stand_alone():
    assert not {parts[0] for _, parts in imports("ondemand_envs")} & {"ondemand_agent", "torch", "GPy"}
