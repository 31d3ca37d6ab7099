"""A command whose one table has a line for each row."""

from benchmarks.harness.command import run_sections, sections_parser
from benchmarks.harness.report import cell, table
from benchmarks.harness.sections import Section


def tables(measured):
    return {
        "toy": table(["row", "score"], [[row, cell(measured.sample(row, "score"), ".3f")] for row in measured.values])
    }


def main(rows, arguments, seeds=3):
    parser = sections_parser("toy", "")
    options = parser.parse_args(arguments)
    run_sections(parser, options, [Section("toy", rows, seeds, tables)], options.store)
