"""`train` and `evaluate`."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from occcam.cli import output
from occcam.core import paths

app = typer.Typer()


class Preset(StrEnum):
    DEFAULT = "default"
    ROWS = "paper-rows"
    REGIONS = "paper-regions"
    SPLIT = "paper-split"


Aligned = Annotated[
    bool,
    typer.Option("--aligned", help="The pictures are cropped faces already; paper presets only."),
]


@app.command(rich_help_panel="Research")
def train(
    manifests: Annotated[
        list[Path], typer.Argument(help="CSV files, one for each camera or studio.")
    ],
    model: Annotated[Path, typer.Option("--output", metavar="MODEL", help="The file to write.")],
    preset: Annotated[Preset, typer.Option(help="The method.")] = Preset.DEFAULT,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the preset."),
    ] = None,
    aligned: Aligned = False,
    verifier: Annotated[
        bool,
        typer.Option("--verifier", help="Learn from the installed verifier, and calibrate it."),
    ] = False,
) -> None:
    """Train a model, to measure with `evaluate`. Recognising people needs no training.

    Example: occcam train faces.csv --preset paper-split --aligned --output split.npz
    """
    from occcam.core.files import private_file
    from occcam.evaluation.manifest import read_manifest
    from occcam.recognition import archive
    from occcam.training import presets

    try:
        recipe = presets.recipe(preset, changes or [])
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--set") from None
    entries = [read_manifest(manifest) for manifest in manifests]
    presets.check_replaceable(model)
    with private_file(model) as draft:
        network = paths.verifier_file() if verifier else None
        trained = presets.train(
            preset, recipe, entries, output.progress, aligned=aligned, verifier=network
        )
        draft.write_bytes(archive.pack(trained))
    output.say(f"Wrote {model}.")


@app.command(rich_help_panel="Research")
def evaluate(
    manifest: Annotated[Path, typer.Argument(help="A CSV file of gallery pictures and probes.")],
    model: Annotated[
        Path | None, typer.Option(help="A trained model, in place of the built-in one.")
    ] = None,
    aligned: Aligned = False,
    verifier: Annotated[
        bool, typer.Option("--verifier", help="Use the installed verifier.")
    ] = False,
    mask: Annotated[bool, typer.Option(help="Leave occluded rows out of the match.")] = True,
    curves: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the error curves to a picture.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each probe.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a condition.")] = False,
) -> None:
    """Measure how well a model recognises a manifest's probes. No database is touched.

    Example: occcam evaluate faces.csv --curves errors.png
    """
    from occcam.evaluation.evaluate import PROBE_COLUMNS, outcomes
    from occcam.evaluation.manifest import read_manifest
    from occcam.evaluation.methods import method_for

    entries = read_manifest(manifest)
    if (
        scores
        and scores.exists()
        and any(each and scores.samefile(each) for each in (manifest, model))
    ):
        raise typer.BadParameter(
            "that would overwrite an input; choose another name", param_hint="--scores"
        )
    network = paths.verifier_file() if verifier else None
    method = method_for(model, aligned=aligned, verifier=network, masked=mask)
    results = list(outcomes(method, entries, output.progress))
    rows = [result.as_json() for result in results]
    if as_json:
        for row in rows:
            output.json_line(row)
    else:
        width = max(len("condition"), *(len(row["condition"]) for row in rows))
        for first, *rest in [list(rows[0]), *(row.values() for row in rows)]:
            output.result(
                f"{first:{width}}"
                + "".join(
                    f"{_cell(value):>{len(key) + 3}}"
                    for key, value in zip(list(rows[0])[1:], rest, strict=True)
                )
            )
    if curves:
        from occcam.evaluation.curves import draw_curves

        draw_curves(results, curves)
    if scores:
        from occcam.core.files import private_file
        from occcam.report.spreadsheet import as_text

        with private_file(scores) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, PROBE_COLUMNS, lineterminator="\n")
            writer.writeheader()
            for row in (row for result in results for row in result.rows()):
                writer.writerow(
                    {k: as_text(v) if isinstance(v, str) else v for k, v in row.items()}
                )


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.1%}" if isinstance(value, float) else str(value)
