"""Which code, libraries and hardware a result came from."""

import ast
import hashlib
import platform
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info

ROOT = Path(__file__).resolve().parents[2]
_LIBRARIES = (
    "GPy",
    "gymnasium",
    "numpy",
    "pandas",
    "pyRDDLGym",
    "rddlrepository",
    "sb3-contrib",
    "scipy",
    "stable-baselines3",
    "torch",
)


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{library: version(library) for library in _LIBRARIES}}


@cache
def hardware() -> str:
    return f"{get_cpu_info().get('brand_raw', 'unknown processor')}, {platform.system()} {platform.machine()}"


@cache  # A process goes on running the code that it loaded, whatever happens to the files.
def fingerprint(module: Path, root: Path = ROOT) -> str:
    """A hash of the file `module` and of every file under `root` that it imports, directly or not.

    Comments, docstrings and formatting are left out, so that mending a sentence does not cost hours of trials.
    """
    sources, pending = {}, {module}
    while pending:
        file = pending.pop()
        tree = ast.parse(file.read_bytes())
        sources[file] = ast.dump(_WithoutDocstrings().visit(tree)).encode()
        for name in _imported_names(tree):
            pending |= _files_of(name, root) - sources.keys()
    return hashlib.sha256(b"\0".join(sources[file] for file in sorted(sources))).hexdigest()[:16]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """Every dotted name that may be a module, those imported inside a function too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files_of(name: str, root: Path) -> set[Path]:
    """The files that importing a dotted name runs: its own, and those of the packages above it."""
    parts = name.split(".")
    stems = [root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    return {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()}
