"""Published results, made to be committed: a section's trials as JSON lines, and the tables and plots from them.

The file begins with the setups, each a trial function with its code's fingerprint, its libraries and its hardware.
Then comes a line for each trial, which names its setup by number.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.harness.measured import Measured
from benchmarks.harness.sections import Section
from benchmarks.harness.store import Plain
from benchmarks.harness.trials import Result

RESULTS, PAGE, IMAGES = Path("benchmarks/results"), Path("docs/results.md"), Path("docs/images")
_MARKED = re.compile(r"(<!-- table: (\S+) -->)(?:(?!<!-- table: ).)*?(<!-- end of table -->)", re.DOTALL)


def save(section: Section, results: Mapping[str, Sequence[Result]], root: Path) -> None:
    setups, trials = list[Plain](), []
    for row, own in results.items():
        for result in own:
            setup = {**result.trial.identity(), "hardware": result.hardware}
            trial = {"row": row, "settings": setup.pop("settings"), "cpu_seconds": round(result.cpu_seconds, 2)}
            if setup not in setups:
                setups.append(setup)
            values = {name: float(f"{value:.7g}") for name, value in result.values.items()}
            trials.append({**trial, "values": values, "setup": setups.index(setup)})
    lines = [*({"setup": number, **setup} for number, setup in enumerate(setups)), *trials]
    (root / RESULTS / f"{section.name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def rewrite_docs(command: str, section: Section, root: Path) -> None:
    """From the saved file alone: a page of all its tables beside it, those marked in the manual, and its plots."""
    measured, hardware = _load(root / RESULTS / f"{section.name}.jsonl")
    first = f" --first-seed {measured.seeds[0]}" if measured.seeds[0] else ""
    only = "" if command.endswith(section.name) else f" --only {section.name}"
    origin = f"`{command}{only} --seeds {len(measured.seeds)}{first}`, on {hardware}."
    write_tables(section.name, section.tables(measured), origin, root)
    section.draw(measured, root / IMAGES)


def write_tables(title: str, tables: Mapping[str, str], origin: str, root: Path) -> None:
    """All of them on a page of their own, and each one wherever the manual has a marker of its name."""

    def fill(marked: re.Match[str]) -> str:
        opening, name, closing = marked.groups()
        return "\n\n".join([opening, tables[name], origin, closing]) if name in tables else marked[0]

    own, page = root / RESULTS / f"{title}.md", root / PAGE
    own.write_text("\n\n".join([f"# {title}", *tables.values(), f"{origin}\n"]), "utf-8")
    page.write_text(_MARKED.sub(fill, page.read_text("utf-8")), "utf-8")


def _load(file: Path) -> tuple[Measured, str]:
    seeds, values, hardware = set(), defaultdict(list), set()
    for line in map(json.loads, file.read_text().splitlines()):
        if "row" in line:
            seeds.add(line["settings"]["seed"])
            values[line["row"]].append(line["values"])
        else:
            hardware.add(line["hardware"])
    return Measured(sorted(seeds), values), "; ".join(sorted(hardware))
