"""The javascript target: one ES module for Node and browsers."""

from treegen.emit.javascript.form import groups_of, unboxed
from treegen.emit.javascript.reading import JavaScriptReading
from treegen.emit.javascript.syntax import JAVASCRIPT, safe_in_html
from treegen.emit.javascript.tables import table_parts
from treegen.emit.job import Job
from treegen.emit.procedural.program import Program
from treegen.emit.templates import render
from treegen.ir import Model


def generate(job: Job) -> str:
    model = job.model
    program = Program(job, JAVASCRIPT)
    groups = groups_of(program)
    return render(
        "javascript/module.js.jinja",
        program=program,
        model=model,
        options=job.options,
        listed=JAVASCRIPT.listed,
        header=list(map(safe_in_html, program.header)),
        features=list(map(JAVASCRIPT.literal, model.features)),
        result_type=_result_type(model),
        reading=JavaScriptReading(program),
        groups=[(group, unboxed(program, group)) for group in groups],
        body=[] if groups else program.body(),
        tables=table_parts(program) if program.has_tables else None,
    )


def _result_type(model: Model) -> str:
    first = model.classes[0] if model.classes else 0.0
    if isinstance(first, str | bool):
        return "string" if isinstance(first, str) else "boolean"
    has_big = any(JAVASCRIPT.literal(label).endswith("n") for label in model.classes)
    return "number | bigint" if has_big else "number"
