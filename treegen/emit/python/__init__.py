"""The python target: a module that needs only the standard library of Python 3.8 or later."""

from treegen.emit.job import Job
from treegen.emit.procedural.program import Program
from treegen.emit.python.functions import functions_of
from treegen.emit.python.reading import PythonReading
from treegen.emit.python.syntax import PYTHON
from treegen.emit.python.tables import table_parts
from treegen.emit.templates import render


def generate(job: Job) -> str:
    program = Program(job, PYTHON)
    reading, functions = PythonReading(program), functions_of(program)
    return render(
        "python/module.py.jinja",
        program=program,
        model=job.model,
        options=job.options,
        listed=PYTHON.listed,
        sequence=PYTHON.sequence,
        imports=_imports(program, reading),
        features=list(map(PYTHON.literal, job.model.features)),
        reading=reading,
        functions=functions,
        body=[] if functions else program.body(),
        tables=table_parts(program) if program.has_tables else None,
    )


def _imports(program: Program, reading: PythonReading) -> list[str]:
    has_moments = reading.needs("date", "datetime", "time")
    is_needed = {
        "datetime as dt": has_moments,
        "json": program.has_tables,
        "math": program.columns or program.link in ("sigmoid", "softmax", "exp", "softplus"),
        "numbers": reading.needs("text"),
        "operator": reading.is_lazy,
        "re": has_moments or reading.needs("formatted"),
    }
    return [module for module in is_needed if is_needed[module]]
