"""Back ends. Each target is a module with `generate(job)`, and most have a template."""

import importlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from treegen.emit.job import Job
from treegen.errors import OptionError, suggest
from treegen.files import StrPath
from treegen.ir import Model
from treegen.ir.shap import require_shap
from treegen.options import CompileOptions, flag

PRACTICAL_SIZE = 5_000_000
"""Characters of output, past which the user is warned."""


@dataclass(frozen=True)
class Target:
    suffixes: str
    options: str
    """The compile options that apply to it."""


_SQL_OPTIONS = "proba_of name dialect table form rename keep output_name fold_case"

TARGETS = {
    "python": Target(".py", "proba reasons shap"),
    "sql": Target(".sql", f"proba reasons shap top {_SQL_OPTIONS}"),
    "text": Target(".txt", "exact"),
    "c": Target(".c .h", "proba name"),
    "javascript": Target(".js .mjs", "proba reasons shap"),
    "typescript": Target(".ts .mts", "proba reasons shap"),
    "java": Target(".java", "proba name package"),
    "go": Target(".go", "proba package"),
    "excel": Target(".xlsx", "proba"),
    "svg": Target(".svg", "tree"),
}


def target_for(path: StrPath | None) -> str | None:
    """The target that a file's ending stands for. None if it has no ending."""
    if not (suffix := Path(path or "").suffix.lower()):
        return None
    for name, target in TARGETS.items():
        if suffix in target.suffixes.split():
            return name
    raise OptionError(
        f"The ending {suffix} names no target. Give --target, one of {', '.join(TARGETS)}."
    )


def options_for(path: StrPath | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """These options, with the target and the Java class that an output file's name implies."""
    implied = {**options, "target": options.get("target") or target_for(path)}
    if implied["target"] == "java" and path and Path(path).suffix == ".java":
        implied["name"] = options.get("name") or Path(path).stem
    return implied


def check_options(options: CompileOptions) -> None:
    """Refuse an unknown target, or an option that it would ignore."""
    if options.target not in TARGETS:
        raise OptionError(
            f"There is no target {options.target!r}. {suggest(options.target, TARGETS)} "
            "(--target is the output language; the column to predict is --label.)"
        )
    for name in options.given():
        takers = [target for target in TARGETS if name in TARGETS[target].options.split()]
        if takers and options.target not in takers:
            raise OptionError(
                f"{flag(name)} does not apply to --target {options.target}, "
                f"only to --target {', '.join(takers)}."
            )


def generate(model: Model, options: CompileOptions, source_name: str = "data") -> str:
    """As `generate_file`, for a target that is text."""
    return cast(str, generate_file(model, options, source_name))


def generate_file(model: Model, options: CompileOptions, source_name: str = "data") -> str | bytes:
    """The whole pipeline from model to text, or to the bytes of a workbook."""
    check_options(options)
    model.require_classes(options.proba)
    model.require_reasons(options.reasons)
    if options.exact or options.top:
        model.require_probabilities("--exact" if options.exact else "--top")
    if options.shap:
        require_shap(model)
    target = importlib.import_module(f"{__name__}.{options.target}")
    code: str | bytes = target.generate(Job(model, options, source_name))
    if len(code) > PRACTICAL_SIZE:
        fitting = float(f"{model.n_nodes * PRACTICAL_SIZE / len(code):.1g}")
        how = "--max-nodes {:.0f}" if model.origin == "treegen" else "at most {:,.0f} nodes"
        logging.getLogger("treegen").warning(
            f"The output is {len(code) / 1e6:,.1f} MB for {model.n_nodes:,} nodes, so it will be "
            f"slow to load or build. For about {PRACTICAL_SIZE / 1e6:g} MB, train a smaller model: "
            f"{how.format(max(fitting, 1))}."
        )
    return code
