"""The javascript target: one ES module for Node and browsers."""

from treegen.emit.javascript.cells import JavaScriptRowReader
from treegen.emit.javascript.syntax import JAVASCRIPT, JavaScript
from treegen.emit.javascript.tables import table_parts
from treegen.emit.job import Job
from treegen.emit.procedural.program import Program
from treegen.emit.templates import render


def generate(job: Job) -> str:
    return module(job, JAVASCRIPT)


def module(job: Job, language: JavaScript) -> str:
    model, program = job.model, Program(job, language)

    def ts(annotation: str) -> str:
        return annotation if language.is_typed else ""

    return render(
        "javascript/module.js.jinja",
        program=program,
        model=model,
        options=job.options,
        listed=language.listed,
        is_typed=language.is_typed,
        ts=ts,
        features=list(map(language.literal, model.features)),
        declared=[x.variable + ts(f": {language.type_of(x)}") for x in program.columns],
        **_type_names(program, language.is_typed),
        reading=JavaScriptRowReader(program),
        tables=table_parts(program) if program.has_tables else None,
    )


def _type_names(program: Program, is_typed: bool) -> dict[str, str]:
    result = "Class" if is_typed and program.model.classes else program.result_type
    key = "string" if "bigint" in program.result_type else "`${Class}`"
    return {
        "result_type": result,
        "score_type": "number[]" if program.options.proba else result,
        "scores_type": "number" if program.is_scalar else "number[]",
        "shares_type": f"Record<{key}, number>",
        "explanation": "{ base: number, contributions: Record<string, number> }",
    }
