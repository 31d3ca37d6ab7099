"""Published results: a file of JSON lines for each section, made to be committed.

First come the setups, each a trial function with its code's fingerprint, its libraries and its hardware. Then comes a
line for each trial, which names its setup by number.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.measured import Measured
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.sections import Section
from benchmarks.harness.store import Plain
from benchmarks.harness.trials import Result, Trial

_SETUP = ("function", "source", "versions", "hardware")
_FOLDERS = r"(?:[A-Za-z]:\\|/)(?:[^{0}/\\]+[/\\])+"


class PublishedError(ValueError):
    """A published file or page cannot be used as it is."""


@dataclass(frozen=True)
class Published:
    """The published results of one `section`, in the checkout at `root`."""

    section: Section
    root: Path

    @property
    def file(self) -> Path:
        return self.root / "benchmarks" / "results" / f"{self.section.name}.jsonl"

    def save(self, measured: Measured) -> None:
        """Replace the rows that were `measured`, keep the section's others, and drop those that it no longer has."""
        kept = [record for record in self._records() if record["row"] not in measured.results]
        new = [_record(name, result) for name, results in measured.results.items() for result in results]
        ordered = [record for row in self.section.rows for record in kept + new if record["row"] == row.name]
        self.file.parent.mkdir(parents=True, exist_ok=True)
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in _with_setups(ordered))
        self.file.write_text(text, encoding="utf-8")

    def load(self) -> Measured:
        """The results, which are none if the section is not published."""
        rows, results = {row.name: row for row in self.section.rows}, defaultdict(list)
        for record in self._records():
            if (name := record["row"]) not in rows:
                raise PublishedError(
                    f"{self.file.name} holds the row {name!r}, which no longer exists. Publish the section again: "
                    f"{self.section.command} --publish"
                )
            trial = Trial(rows[name].function, record["settings"])
            outcome = (record["values"], record["cpu_seconds"], record.get("error"), record["hardware"])
            results[name].append(Result(trial, *outcome))
        return Measured(dict(results))

    def mixes_code(self) -> bool:
        """Whether rows that were published at different times ran one function with different code or libraries."""
        codes = {(record["function"], record["source"], str(record["versions"])) for record in self._records()}
        return len(codes) > len({function for function, *_ in codes})

    def _records(self) -> list[Plain]:
        """The trials, each with its setup filled in."""
        if not self.file.exists():
            return []
        try:
            lines = [json.loads(line) for line in self.file.read_text(encoding="utf-8").splitlines()]
            setups = {line["setup"]: line for line in lines if "row" not in line}
            return [{**line, **setups[line["setup"]]} for line in lines if "row" in line]
        except (ValueError, KeyError, TypeError) as error:
            raise PublishedError(
                f"{self.file.name} is damaged ({error!r}). Restore it from git, or delete it and publish again."
            ) from None


def without_paths(text: str) -> str:
    """A traceback whose files are named from the checkout or their package, or else by their last part."""
    text = re.sub(r'(?<=File ")[^"]*-packages[/\\]', "", text)
    text = re.sub(re.escape(str(ROOT)) + r"[/\\]", "", text)
    text = re.sub("(?<=[\"'])" + _FOLDERS.format("\"'\n"), "", text)  # Within quotes, a name may hold spaces.
    return re.sub(r"(?<![\w.:/)])" + _FOLDERS.format(r"\s"), "", text)


def _record(row: str, result: Result) -> Plain:
    return {
        "row": row,
        **result.trial.identity(),
        "hardware": result.hardware,
        "values": {name: float(f"{value:.7g}") for name, value in result.values.items()},
        "cpu_seconds": round(result.cpu_seconds, 2),
        **({"error": without_paths(result.error)} if result.error else {}),
    }


def _with_setups(records: list[Plain]) -> list[Plain]:
    """The lines of a file: each distinct setup once, and then the records without theirs."""
    setups, trials = list[Plain](), []
    for record in records:
        setup = {key: record[key] for key in _SETUP}
        if setup not in setups:
            setups.append(setup)
        trials.append({**{key: record[key] for key in record if key not in _SETUP}, "setup": setups.index(setup)})
    return [*({"setup": number, **setup} for number, setup in enumerate(setups)), *trials]
