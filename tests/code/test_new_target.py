"""A new if/else target takes one module, one template and one line of the registry."""

import subprocess
import sys
from types import SimpleNamespace
from typing import ClassVar

import jinja2
import numpy as np

import treegen
from tests.support.code import needs
from tests.support.models import random_model, random_rows
from treegen import emit
from treegen.emit.branches import Step
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.program import Program
from treegen.interpret import batch
from treegen.ir import Feature, Link

TEMPLATE = """\
{% for line in program.header %}
# {{ line }}
{% endfor %}
sub score {
    my ({{ program.parameters | join(", ") }}) = @_;
    my {{ program.totals[0] }} = {{ program.starts[0] }};
{{ program.body() | join("\n") }}
    return {{ program.linked(program.means[0]) }};
}
"""


class PerlNamer(Namer):
    def names(self, texts):
        return [f"${name}" for name in super().names(texts)]


class Perl(Language):
    comment_mark = "#"
    steps: ClassVar = {**Language.steps, Step.ELIF: ("} elsif (", ") {")}
    links: ClassVar = {Link.EXP: "exp({x})"}

    def suits_statements(self, paths, options):
        return True

    def namer(self):
        return PerlNamer(())

    def number(self, value):
        return repr(value)

    def literal(self, value):
        return str(int(value))

    def is_missing(self, column):
        return f"({column.variable} != {column.variable})"

    def is_among(self, column, codes, or_missing):
        raise treegen.LimitError("This target takes only numbers.")


def generate(job):
    return jinja2.Template(TEMPLATE, trim_blocks=True).render(program=Program(job, Perl()))


@needs("perl")
def test_a_target_for_perl(monkeypatch):
    monkeypatch.setitem(sys.modules, "treegen.emit.perl", SimpleNamespace(generate=generate))
    monkeypatch.setitem(emit.TARGETS, "perl", emit.Target(".pl", ""))
    model = random_model("poisson", 0, [Feature("x"), Feature("home size")])
    rows = random_rows(model)
    script = f'{treegen.compile(model, "perl")} printf "%.17g\\n", score(split) while <STDIN>;'
    lines = "".join(f"{a!r} {b!r}\n" for a, b in rows.tolist())
    output = subprocess.check_output(["perl", "-e", script], input=lines, text=True)
    found = np.array(output.split(), float)
    np.testing.assert_allclose(found, batch.predict(model, rows), rtol=1e-12)
