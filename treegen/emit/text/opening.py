"""The opening `#` lines: the usual comment, then what the branches do not tell the reader."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.text.leaves import LeafWriter
from treegen.ir import Combine, Feature, Kind, Link, Match, Model
from treegen.ir.notation import number_text
from treegen.ir.text_syntax import (
    details_of,
    implied_classes,
    implied_match,
    quoted,
    quoted_name,
    type_of,
    usual_feature,
)

Setting = tuple[str, str]


def opening_lines(
    job: Job, leaves: LeafWriter, listed_categories: Mapping[int, Collection[str]], n_leaves: int
) -> list[str]:
    """`n_leaves` are those written, so that a reader can tell if the file is cut off."""
    model = job.original
    settings = [
        ("label", quoted(model.label)),
        ("task", "classification" if model.classes else "regression"),
        *_class_settings(model, leaves),
        *_score_settings(model, leaves),
        *_column_settings(model, listed_categories, job.options.exact),
        *((f"assumed {name}", _listed(columns)) for name, columns in model.assumed.items()),
    ]
    used = [model.inputs[index] for index in model.used_inputs]
    comment = header_lines(model, used, job.options, n_leaves=n_leaves)
    return comment + [f"{key}: {value}".rstrip() for key, value in settings]


def _class_settings(model: Model, leaves: LeafWriter) -> Iterator[Setting]:
    if not model.classes:
        return
    yield "classes", _listed(model.classes)
    if type(implied_classes(list(map(str, model.classes)))[0]) is not type(model.classes[0]):
        yield "class type", "text"
    if model.positive is not None:
        yield "positive", quoted(model.classes[model.positive])
    if model.cutoff is not None:
        is_applied = model.is_plain_tree and leaves.names_classes and not leaves.shows_mix
        rule = f"{'>=' if model.cutoff.inclusive else '>'} {number_text(model.cutoff.score)}"
        # The reader takes the first for a comment, since those leaves keep no probabilities.
        yield "The leaves already apply this cutoff" if is_applied else "cutoff", rule


def _score_settings(model: Model, leaves: LeafWriter) -> Iterator[Setting]:
    if not model.is_single_tree:
        yield "trees", str(len(model.trees))
    if not model.is_single_tree or model.combine is not Combine.MEAN:
        yield "combine", model.combine.value
    # In a classifier, this line is what says that leaves hold scores.
    if any(model.start) or (model.classes and not leaves.names_classes):
        yield "start", ", ".join(map(number_text, model.start))
    if model.link is not Link.IDENTITY:
        yield "link", model.link.value


def _column_settings(
    model: Model, listed_categories: Mapping[int, Collection[str]], is_exact: bool
) -> Iterator[Setting]:
    if not model.inputs:
        return
    names = ("$" * (not f.is_categorical) + quoted_name(f.name) for f in model.inputs)
    yield "columns", ", ".join(names)
    has_sigils = any(feature.header.startswith("$") for feature in model.inputs)
    if is_exact and not has_sigils and not all(f.is_categorical for f in model.inputs):
        yield "sigils", "no"
    used = set(model.used_inputs)
    columns = defaultdict(list)
    for index, feature in enumerate(model.inputs):
        listed = listed_categories.get(index, ())
        for detail, values in _unusual_details(feature, listed, has_sigils).items():
            is_needed = index in used and (
                detail != "symbols" or _needs_categories(feature, listed)
            )
            if is_exact or is_needed or feature.kind.is_temporal:
                columns[detail, values].append(quoted_name(feature.name))
    for (detail, values), sharing in columns.items():
        yield f"{detail} of {', '.join(sharing)}", _listed(values)


def _unusual_details(
    feature: Feature, listed: Collection[str], has_sigils: bool
) -> dict[str, tuple[str, ...]]:
    """Those that the reader would get wrong, if it went by the branches alone."""
    usual = details_of(usual_feature(feature.name, type_of(feature)))
    usual["type"] = (implied_match(listed) if feature.is_categorical else Kind.NUMBER,)
    if feature.is_categorical and feature.match is not Match.BOOLEAN:
        usual["symbols"] = tuple(str(s) for s in sorted(feature.categories) if str(s) in listed)
    if has_sigils and not feature.is_categorical:
        usual["header"] = (f"${feature.name}",)
    return {key: values for key, values in details_of(feature).items() if values != usual[key]}


def _needs_categories(feature: Feature, listed: Collection[str]) -> bool:
    """A known category that no branch lists acts as an unseen one, unless it spells missing."""
    return any(
        text not in listed and text in feature.missing for text in map(str, feature.categories)
    )


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(quoted, values))
