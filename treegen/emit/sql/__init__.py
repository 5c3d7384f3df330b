"""The SQL target.

`inputs` reads each column, `cases` writes each tree, and `outputs` combines them. All three add
helper columns to a `plan`, which `queries` arranges to suit the dialect and `forms` wraps up.
"""

from treegen.emit.job import Job
from treegen.emit.sql.dialects import dialect_named
from treegen.emit.sql.forms import Script
from treegen.emit.sql.plan import QUOTED_NEWLINE
from treegen.errors import LimitError, OptionError
from treegen.options import flag

_FORMS_OF_OPTION = {"name": ("view", "function"), "keep": ("select", "view", "dbt")}


def generate(job: Job) -> str:
    dialect, form = dialect_named(job.options.dialect), job.options.form or "select"
    for option, forms in _FORMS_OF_OPTION.items():
        if getattr(job.options, option) and form not in forms:
            raise OptionError(
                f"In SQL, {flag(option)} applies only to --form {' or '.join(forms)}."
            )
    text: str = getattr(Script.of(job, dialect), form)().replace(QUOTED_NEWLINE, "\n")
    if dialect.max_bytes and (size := len(text.encode())) > dialect.max_bytes:
        raise LimitError(
            f"This model takes {size:,} bytes of SQL, and the {dialect.name} dialect allows "
            f"{dialect.max_bytes:,}. Use fewer or smaller trees (--trees, --max-leaves)."
        )
    return text
