"""Which code, libraries and hardware a result came from."""

import ast
import hashlib
import inspect
import platform
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info

ROOT = Path(__file__).resolve().parents[2]
_LIBRARIES = ("GPy", "gymnasium", "numpy", "pandas", "scipy", "stable-baselines3", "torch")
_BENCHMARKS_LIBRARIES = ("lightgbm", "pyRDDLGym", "rddlrepository", "sb3-contrib")


@cache
def versions() -> dict[str, str]:
    libraries = {library: version(library) for library in (*_LIBRARIES, *_BENCHMARKS_LIBRARIES)}
    return {"python": platform.python_version(), **libraries}


@cache
def hardware() -> str:
    return f"{get_cpu_info().get('brand_raw', 'unknown processor')}, {platform.system()} {platform.machine()}"


@cache  # A process goes on running the code that it loaded, whatever happens to the files.
def fingerprint(module: Path, root: Path = ROOT) -> str:
    """A hash of the file `module` and of every file under `root` that it imports, directly or not.

    Comments and formatting are left out. For a rival so is the agent: problems and rivals take only plain records
    from it, such as `Step`.
    """
    return _hash({module}, root, "ondemand_agent" if module.is_relative_to(root / "benchmarks" / "rivals") else None)


@cache
def package_fingerprint(name: str) -> str:
    """Likewise for a module from anywhere: all of its top-level package, and what that imports from beside it."""
    top = import_module(name.partition(".")[0])
    places = [Path(place).resolve() for place in getattr(top, "__path__", None) or [inspect.getfile(top)]]
    files = {file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])}
    installed = places[0].parent.name.endswith("-packages")  # Then every other library lies beside it.
    return _hash(files, ROOT if installed else places[0].parent)


@cache
def problem_fingerprint(module: Path, root: Path = ROOT) -> str:
    """Likewise without the agent, or the packages above an imported module, which may list every other problem."""
    return _hash({module}, root, "ondemand_agent", parents=False)


def _hash(files: set[Path], root: Path, skipped: str | None = None, parents: bool = True) -> str:
    sources, pending = {}, set(files)
    while pending:
        file = pending.pop()
        sources[file], names = _parsed(file.read_bytes())
        for name in names:
            if name.partition(".")[0] != skipped:
                pending |= _files_of(name, root, parents) - sources.keys()
    return hashlib.sha256(b"\0".join(sources[file] for file in sorted(sources))).hexdigest()[:16]


@cache
def _parsed(source: bytes) -> tuple[bytes, list[str]]:
    tree = ast.parse(source)
    return ast.dump(tree).encode(), list(_imported_names(tree))


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """Every dotted name that may be a module, those imported inside a function too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files_of(name: str, root: Path, parents: bool) -> set[Path]:
    """The files that importing a dotted name runs: its own, and those of the packages above it."""
    parts = name.split(".")
    stems = [root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))][0 if parents else -2 :]
    return {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()}
