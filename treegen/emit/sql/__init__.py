"""The SQL target.

`inputs` cleans each column, `cases` writes each tree, and `outputs` combines them. All three add
helper columns to a `plan`, which `queries` arranges in stages. The `writer` runs those steps for
one of the `forms`.
"""

import logging
from dataclasses import replace

from treegen.emit.job import Job
from treegen.emit.sql.dialects import Dialect, dialect_named
from treegen.emit.sql.forms import FORMS, script
from treegen.emit.sql.queries import outputs_share_work
from treegen.emit.sql.writer import Writer
from treegen.errors import LimitError, OptionError
from treegen.ir import Model, shap
from treegen.options import CompileOptions, flag

_FORMS_OF_OPTION = {
    "name": ("view", "function", "script"),
    "keep": ("select", "view", "dbt", "script"),
}
# In leaves.
_SLOW_TREE, _SLOW_MODEL, _SLOW_TO_PLAN = 10_000, 200_000, 10_000


def generate(job: Job) -> str:
    options = job.options
    dialect, form = dialect_named(options.dialect), options.form or "select"
    for option, forms in _FORMS_OF_OPTION.items():
        if getattr(options, option) and form not in forms:
            raise OptionError(
                f"In SQL, {flag(option)} applies only to --form {' or '.join(forms)}."
            )
    if options.top and not (options.shap or options.reasons):
        raise OptionError("--top ranks the amounts of --shap or --reasons. Give one of them too.")
    if options.shap:
        shap.require_shap(job.original)
    writer = Writer(job, dialect)
    try:
        text = FORMS[form](writer)
    except LimitError as error:
        raise LimitError(f"{error} {_ways_out(job, dialect)}") from None
    _warn_if_slow(writer.model, dialect)
    _advise_a_quicker_form(writer.model, dialect, job.options)
    return text


def _ways_out(job: Job, dialect: Dialect) -> str:
    """A script is suggested only once it is known to fit."""
    smaller = _smaller(job.original)
    if job.options.form not in ("script", "dbt"):
        try:
            script(Writer(replace(job, options=replace(job.options, form="script")), dialect))
        except (LimitError, OptionError):
            pass
        else:
            return f"Use --form script, which cuts it into statements that fit, or {smaller}."
    return f"Instead, {smaller}."


def _smaller(model: Model) -> str:
    if model.origin == "treegen":
        return "train a smaller model with --max-nodes, or imitate this one with --mimic"
    return "learn a smaller model that imitates it: treegen train TABLE --mimic MODEL --max-nodes N"


def _warn_if_slow(model: Model, dialect: Dialect) -> None:
    """A vectorized engine pays for each branch that any row of a batch takes."""
    largest = max(tree.n_leaves for tree in model.trees)
    is_vectorized = dialect.is_vectorized or dialect.name == "ansi"  # which DuckDB may run
    if is_vectorized and largest > _SLOW_TREE:
        problem = f"A tree of {largest:,} leaves"
    elif model.n_leaves > _SLOW_MODEL and not model.is_single_tree:
        problem = f"A model of {model.n_leaves:,} leaves"
    else:
        return
    logging.getLogger("treegen").warning(
        f"{problem} is slow in SQL: expect minutes for each few million rows. Score the rows with "
        f"`treegen predict`, or {_smaller(model)}."
    )


def _advise_a_quicker_form(model: Model, dialect: Dialect, options: CompileOptions) -> None:
    if model.is_single_tree:
        return
    logger, is_large = logging.getLogger("treegen"), model.n_leaves > _SLOW_TO_PLAN
    if dialect.name == "ansi" and is_large:
        logger.warning(
            "The ansi dialect is slow for a model of this size, about ten times so on DuckDB. "
            "Name the engine with --dialect."
        )
    if options.proba and options.form != "script" and not outputs_share_work(dialect, options.keep):
        logger.log(
            logging.WARNING if is_large else logging.INFO,
            "This dialect repeats the trees for each output. With --keep, --proba-of or "
            "--form script, it writes them once.",
        )
