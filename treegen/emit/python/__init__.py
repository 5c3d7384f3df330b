"""The python target: a module that needs only the standard library of Python 3.8 or later."""

from treegen.emit.job import Job
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import is_modest
from treegen.emit.python.functions import functions_of
from treegen.emit.python.reading import PythonReading
from treegen.emit.python.syntax import Python, TunedPython
from treegen.emit.python.tables import table_parts
from treegen.emit.templates import render

# CPython needs about 3 KB for each node while it compiles statements, and recurses on `elif`.
MOST_NODES_AS_STATEMENTS = 200_000
DEEPEST_STATEMENTS = 500
# A larger model is laid out for speed, since nobody reads it from end to end.
MOST_NODES_TO_READ = 400


def generate(job: Job) -> str:
    model = job.model
    most_nodes = MOST_NODES_AS_STATEMENTS // (2 if job.options.reasons else 1)
    is_tuned = model.n_nodes > MOST_NODES_TO_READ
    language = TunedPython() if is_tuned else Python()
    program = Program(job, language, is_modest(model, most_nodes, DEEPEST_STATEMENTS))
    reading = PythonReading(program)
    functions = functions_of(program) if is_tuned else []
    return render(
        "python/module.py.jinja",
        program=program,
        model=model,
        options=job.options,
        listed=language.listed,
        imports=_imports(program, reading),
        features=list(map(language.literal, model.features)),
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
