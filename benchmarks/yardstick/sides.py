"""Who is compared: the `ondemand_agent` of a commit or of the working tree, a factory, or the plain learner."""

import os
import subprocess
import tarfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from benchmarks.harness.provenance import ROOT, package_fingerprint, problem_fingerprint

PACKAGE = "ondemand_agent"
_AGENT, _RIDGE = f"{PACKAGE}:OnDemandAgent", "benchmarks.yardstick.ridge:RidgePlanner"


@dataclass(frozen=True)
class Side:
    """A `factory`, and the `folder` whose copy of the package it meets. Its results are stored under `code`."""

    factory: str
    folder: Path
    code: str


class Repository:
    """A checkout, and the `cache` that all worktrees of its repository share."""

    def __init__(self, root: Path = ROOT) -> None:
        self._root = root
        self.cache = root / self._text("rev-parse", "--git-common-dir") / "yardstick"

    def commit(self, revision: str) -> str:
        """The short hash of a revision."""
        try:
            return self._text("rev-parse", "--short", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except ValueError:
            raise ValueError(f"{revision!r} is no commit of this repository. Give a hash, a branch or a tag.") from None

    def side_at(self, commit: str) -> Side:
        tree = self._text("rev-parse", f"{commit}:{PACKAGE}")
        return Side(_AGENT, self._unpacked(tree), tree)

    def working_side(self, factory: str | None = None) -> Side:
        """With a copy of the package as it is now, so that it may be edited while the runs go on."""
        with TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
            self._git("add", PACKAGE, **index)
            tree = self._text("write-tree", f"--prefix={PACKAGE}/", **index)
        if factory is None:
            return Side(_AGENT, self._unpacked(tree), tree)
        if factory == _RIDGE:
            return Side(factory, self._unpacked(tree), problem_fingerprint(Path(__file__).with_name("ridge.py")))
        return Side(factory, self._unpacked(tree), f"{tree} {_source(factory)}")

    def ridge_side(self) -> Side:
        return self.working_side(_RIDGE)

    def _unpacked(self, tree: str) -> Path:
        folder = self.cache / "trees" / tree
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with (
                TemporaryDirectory(dir=folder.parent) as draft,
                tarfile.open(fileobj=BytesIO(self._git("archive", tree))) as archive,
            ):
                archive.extractall(Path(draft, tree, PACKAGE), filter="data")
                try:
                    Path(draft, tree).rename(folder)
                except OSError:
                    if not folder.exists():  # Or another worktree has just unpacked the same.
                        raise
        return folder

    def _text(self, *arguments: str, **variables: str) -> str:
        return self._git(*arguments, **variables).decode().strip()

    def _git(self, *arguments: str, **variables: str) -> bytes:
        done = subprocess.run(["git", *arguments], cwd=self._root, env=os.environ | variables, capture_output=True)
        if done.returncode:
            raise ValueError(f"git {arguments[0]} failed in {self._root}: {done.stderr.decode().strip()}")
        return done.stdout


def _source(factory: str) -> str:
    remedy = "Give package.module:factory, for a module in the current folder, on PYTHONPATH, or installed."
    try:
        found = resolve_name(factory)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"{factory!r} cannot be loaded ({error}). {remedy}") from None
    if ":" not in factory or not callable(found):
        raise ValueError(f"{factory!r} names no factory. {remedy}")
    return package_fingerprint(factory.partition(":")[0])
