"""The one Jinja environment."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_ENVIRONMENT = Environment(
    loader=PackageLoader("treegen"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    autoescape=False,  # each language quotes its own text before it gets here
)


def render(template: str, **finished: object) -> str:
    return _ENVIRONMENT.get_template(template).render(finished)
