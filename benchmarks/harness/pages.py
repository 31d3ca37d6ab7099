"""The generated parts of the docs: tables between markers in results.md, and plots."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness.published import Published, PublishedError
from benchmarks.harness.sections import Section

PAGE = Path("docs/results.md")
IMAGES = Path("docs/images")
_OPENING, _CLOSING = "<!-- table: {} -->", "<!-- end of table -->"
_MARKED = re.compile(f"{_OPENING.format('([^ ]+)')}((?:(?!<!-- table: ).)*?)({_CLOSING}|(?=<!-- table: )|$)", re.DOTALL)
_MIXED = "The rows were not all measured with the same code and libraries: {} says which had which."


def published_tables(section: Section, root: Path) -> dict[str, str]:
    """The tables that the section's published file gives, by marker. Without a file there are none."""
    published = Published(section, root)
    measured = published.load()
    if not measured.results:
        return {}
    notes = [_MIXED.format(published.file.name)] if published.mixes_code() else []
    return {name: "\n\n".join([text, *notes]) for name, text in section.render(measured).items()}


def tables_on(page: str) -> dict[str, str]:
    """What stands between each pair of markers."""
    for name, _, closing in _MARKED.findall(page):
        if not closing:
            raise PublishedError(f"In {PAGE}, {_OPENING.format(name)} is never closed. Put {_CLOSING} after it.")
    return {name: text.strip() for name, text, _ in _MARKED.findall(page)}


def regenerate(section: Section, root: Path) -> None:
    """Rewrite a published section's tables and plots from its file alone, and leave the rest of the page as it is."""
    if not (tables := published_tables(section, root)):
        return
    page = (root / PAGE).read_text(encoding="utf-8")
    for name in sorted(tables.keys() - tables_on(page).keys()):
        print(f"{PAGE} has no place for a table. To show it, add: {_OPENING.format(name)}{_CLOSING}", file=sys.stderr)
    (root / PAGE).write_text(_filled(page, tables), encoding="utf-8")
    section.draw(Published(section, root).load(), root / IMAGES)


def _filled(page: str, tables: Mapping[str, str]) -> str:
    def fill(marked: re.Match[str]) -> str:
        name = marked[1]
        return f"{_OPENING.format(name)}\n\n{tables[name]}\n\n{_CLOSING}" if name in tables else marked[0]

    return _MARKED.sub(fill, page)
