"""Finished trials on disk, one JSON file each."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness.provenance import ROOT

DEFAULT_FOLDER = ROOT / ".trials"

Plain = dict[str, Any]


@dataclass(frozen=True)
class Store:
    """Keeps a result under its identity, which is everything that the result depends on."""

    folder: Path

    def load(self, identity: Plain) -> Plain | None:
        """The result, or `None` if there is none that can be read."""
        try:
            return json.loads(self._file(identity).read_text())["result"]
        except (FileNotFoundError, ValueError):
            return None

    def save(self, identity: Plain, result: Plain) -> None:
        """Write the whole file or, if the process is stopped, none of it."""
        file = self._file(identity)
        draft = file.with_suffix(f".{os.getpid()}.draft")
        self.folder.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({**identity, "result": result}, indent=1))
        draft.replace(file)

    def _file(self, identity: Plain) -> Path:
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        return self.folder / f"{digest[:24]}.json"
