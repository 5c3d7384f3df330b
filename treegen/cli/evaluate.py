"""The `evaluate` command."""

import json
from typing import Annotated, Any

import typer

import treegen
from treegen.cli.output import check_output, write_text
from treegen.cli.parameters import Output, with_options
from treegen.options import ColumnOptions, ImportOptions, LearnOptions, ReadOptions


@with_options(ColumnOptions, LearnOptions, ReadOptions, ImportOptions)
def evaluate(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table with the label column.")],
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Score this model instead of learning any."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Folds of the cross-validation. Default: 5.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write the figures as JSON.")] = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Measure accuracy on held-out rows, beside a do-nothing baseline.

    \b
    Examples:
      treegen evaluate diabetes.csv --learner forest
      treegen evaluate auto.csv --model model.json --json
    """
    check_output(output, table, model or "")
    result = treegen.evaluate(table, model=model, folds=folds, **options)
    write_text(f"{json.dumps(result, indent=2) if as_json else result}\n", output)
