"""The commands. Each hands its options to one function of the API."""

from typing import Annotated, Any

import typer

import treegen
from treegen.cli.command import Command
from treegen.cli.evaluate import evaluate
from treegen.cli.output import check_output, write_text
from treegen.cli.parameters import Output, with_options
from treegen.options import ColumnOptions, CompileOptions, ImportOptions, LearnOptions, ReadOptions

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help appears in a third of the time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_TABLE_HELP = "A CSV, TSV, Parquet, JSON Lines or xlsx file, a database URL, or - for stdin."
_MODEL_HELP = "A treegen model file, a tree in the text format, or another library's saved model."

Table = Annotated[str, typer.Argument(metavar="TABLE", help=_TABLE_HELP)]
Model = Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP)]
Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A model, or a table to learn from.")]

_COMPILE_OPTIONS = (CompileOptions, ColumnOptions, LearnOptions, ReadOptions, ImportOptions)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        write_text(f"treegen {treegen.__version__}\n")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn or import a decision tree or forest, and compile it to standalone code.

    \b
    Example:
      treegen compile auto.csv --target python
    """


@app.command(cls=Command)
@with_options(*_COMPILE_OPTIONS)
def compile(source: Source, output: Output = None, **options: Any) -> None:
    """Write a model as Python, SQL, text, C, JavaScript or SVG.

    \b
    Examples:
      treegen compile auto.csv --target python -o mpg.py
      treegen compile diabetes.csv --target sql --dialect duckdb --table patients --proba
    """
    from treegen.emit import target_for

    check_output(output, source)
    write_text(treegen.compile(source, **{"target": target_for(output), **options}), output)


@app.command(cls=Command)
@with_options(ColumnOptions, LearnOptions, ReadOptions)
def train(table: Table, output: Output = None, **options: Any) -> None:
    """Learn a tree or a forest from a table, and save it as JSON.

    \b
    Example:
      treegen train diabetes.csv --learner forest --max-nodes 2000 -o model.json
    """
    from treegen.modelfile.json.writing import dump

    check_output(output, table)
    model = treegen.train(table, **options)
    if output is None:
        write_text(b"".join(dump(model)).decode())
    else:
        treegen.save(model, output)


@app.command(cls=Command)
@with_options(ReadOptions, ImportOptions)
def predict(
    model: Model,
    table: Table,
    output: Output = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add why, row by row.")] = False,
    raw: Annotated[
        bool,
        typer.Option("--raw", help="In CSV, leave text that a spreadsheet would run as it is."),
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Threads. Default: one per core.")
    ] = None,
    **options: Any,
) -> None:
    """Write a table's rows with a prediction for each.

    The -o file's ending chooses CSV, TSV, Parquet or JSON Lines.

    \b
    Example:
      treegen predict model.json diabetes.csv --proba --reasons -o scored.csv
    """
    from treegen.api.predicting import predict_to_file

    check_output(output, model, table)
    predict_to_file(
        model, table, output, proba=proba, reasons=reasons, raw=raw, jobs=jobs, **options
    )


app.command(cls=Command)(evaluate)


@app.command(cls=Command)
@with_options(*_COMPILE_OPTIONS)
def verify(
    source: Source,
    data: Annotated[str | None, typer.Option(metavar="TABLE", help="Rows to check too.")] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Run the SQL on this database.")
    ] = None,
    code: Annotated[
        str | None, typer.Option(metavar="FILE", help="Check this file instead of new code.")
    ] = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Run generated code, and compare it with the interpreter.

    The exit status is 1 if they differ.

    \b
    Examples:
      treegen verify auto.csv --target sql --dialect sqlite
      treegen verify auto.csv --target python --code mpg.py
    """
    check_output(output, source, data or "", code or "")
    report = treegen.verify(source, data=data, url=url, code=code, **options)
    write_text(f"{report}\n", output)
    if not report.ok:
        raise typer.Exit(1)
