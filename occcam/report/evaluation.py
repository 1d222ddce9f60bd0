"""An evaluation's outcomes as a table, and its probes as a CSV file."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from occcam.evaluation.evaluate import PROBE_COLUMNS, Outcome
from occcam.report.spreadsheet import as_text


def outcomes_table(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A header, and a line for each condition."""
    rows = [outcome.as_json() for outcome in outcomes]
    headings = list(rows[0])
    width = max(len(headings[0]), *(len(outcome.condition) for outcome in outcomes))
    for first, *rest in [headings, *(row.values() for row in rows)]:
        cells = zip(headings[1:], map(_cell, rest), strict=True)
        yield first.ljust(width) + "".join(cell.rjust(len(key) + 3) for key, cell in cells)


def write_probes(outcomes: Sequence[Outcome], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, PROBE_COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(
            {key: as_text(cell) if isinstance(cell, str) else cell for key, cell in row.items()}
            for outcome in outcomes
            for row in outcome.rows()
        )


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.1%}" if isinstance(value, float) else str(value)
