"""Results as Markdown, ready for the docs."""

import itertools


def percent(share, decimals=0):
    return "-" if share is None else f"{100 * share:.{decimals}f}"


def print_table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
