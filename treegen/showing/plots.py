"""The report's plots, each drawn from a summary's figures."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from treegen.display import counted, shown
from treegen.emit.svg.colours import CLASS_COLOURS, DARK_GREY, GREY
from treegen.ir import Feature, Model
from treegen.ir.notation import brief_number, threshold_text
from treegen.showing.blocks import number, percent
from treegen.showing.charts import FULL_WIDTH, Axis, Chart, tick_text
from treegen.showing.drift import DRIFTED
from treegen.showing.outline import Figures

_MOST_BARS, _MOST_HISTOGRAMS = 15, 5
_BLUE, _ORANGE, _RED = CLASS_COLOURS[0], CLASS_COLOURS[1], CLASS_COLOURS[5]
_STATUS_COLOURS = {"drifted": _RED, "shifted": _ORANGE, "unclear": GREY, "stable": _BLUE}


def importance(figures: Figures) -> list[Chart]:
    used = [each for each in figures["inputs"] if each["used"]]
    if not used:
        return []
    which = f": the top {_MOST_BARS} of {len(used):,}" if len(used) > _MOST_BARS else ""
    chart = Chart(f"Importance{which}", FULL_WIDTH)
    rows = [(x["name"], [(x["importance"], _BLUE)], percent(x["importance"])) for x in used]
    chart.bars(_shares(used[0]["importance"]), rows[:_MOST_BARS])
    return [chart]


def effects(model: Model, figures: Figures) -> list[Chart]:
    """All on one scale, so that their sizes can be compared."""
    features = dict(zip(model.features, model.inputs, strict=True))
    has_missing = {each["name"]: each["missing"] != 0 for each in figures["inputs"]}
    changes = [x for each in figures["effects"] for line in each["changes"] for x in line]
    changes += [
        x
        for each in figures["effects"]
        if has_missing[each["name"]]
        for x in each["if_missing"]
        if "categories" in each
    ]
    if None in changes:
        return []
    scale, charts = Axis.around([0, *changes]), []
    for effect in figures["effects"]:
        name, chart = effect["name"], Chart(effect["name"])
        chart.legend(list(zip(map(str, figures["effect_classes"]), CLASS_COLOURS, strict=False)))
        if "categories" in effect:
            _category_effect(chart, effect, scale, has_missing[name])
            if (count := len(features[name].categories)) > len(effect["categories"]):
                chart.note(f"The {len(effect['categories'])} of {count:,} with the largest effects")
        else:
            _number_effect(chart, effect, scale, features[name])
            if has_missing[name]:
                chart.note(f"If missing: {', '.join(map(_signed, effect['if_missing']))}")
        charts.append(chart)
    return charts


def _number_effect(chart: Chart, effect: Figures, scale: Axis, feature: Feature) -> None:
    edges = effect["edges"]
    across = Axis.around(edges)
    if not edges:
        across = across._replace(write=lambda _: "any value", ticks=[0])
    elif feature.kind.is_temporal:
        ticks = [edges[0], (edges[0] + edges[-1]) // 2, edges[-1]]
        across = across._replace(write=partial(_edge_text, feature), ticks=ticks)
    chart.axes(across, scale)
    spans = list(pairwise([across.low, *edges, across.high]))
    for line, colour in zip(effect["changes"], CLASS_COLOURS, strict=False):
        chart.line([(x, y) for span, y in zip(spans, line, strict=True) for x in span], colour)


def _category_effect(chart: Chart, effect: Figures, scale: Axis, has_missing: bool) -> None:
    values = zip(*effect["changes"], strict=True)
    pairs = sorted(zip(map(str, effect["categories"]), values, strict=True), key=lambda x: -x[1][0])
    pairs += [("(missing)", effect["if_missing"])] * has_missing
    rows = [(name, list(zip(x, CLASS_COLOURS, strict=False)), "") for name, x in pairs]
    chart.bars(scale, rows or [("(any value)", [(0.0, _BLUE)], "")])


def performance(figures: Figures) -> list[Chart]:
    if not (scored := figures.get("evaluation")):
        return []
    groups = scored["reliability"] if figures["classes"] else figures["groups"]
    if not groups or any(None in group.values() for group in groups):
        return []
    if not figures["classes"]:
        both = Axis.around(group[side] for group in groups for side in ("predicted", "actual"))
        return [_calibration(groups, both, "mean"), _residuals(groups)]
    whose = "the likeliest class" if figures["positive"] is None else shown(figures["positive"])
    highest = max(group[side] for group in groups for side in ("predicted", "actual"))
    calibration = _calibration(groups, _shares(min(1.1 * highest, 1)), f"rate of {whose}")
    return [calibration, _roc(figures["roc"])] if figures["roc"] else [calibration]


def _calibration(groups: Sequence[Figures], scale: Axis, what: str) -> Chart:
    chart = Chart("Calibration")
    chart.axes(scale._replace(title=f"Predicted {what}"), scale._replace(title=f"Actual {what}"))
    chart.line([(scale.low,) * 2, (scale.high,) * 2], DARK_GREY, 1, stroke_dasharray="4 3")
    points = [(group["predicted"], group["actual"]) for group in groups]
    chart.line(points, _BLUE)
    for point, group in zip(points, groups, strict=True):
        share = group["rows"] / sum(each["rows"] for each in groups)
        chart.dot(point, _BLUE, f"{percent(share)} of the rows", radius=2 + 5 * share**0.5)
    chart.note("Larger dots have more rows. The diagonal is ideal.")
    return chart


def _residuals(groups: Sequence[Figures]) -> Chart:
    chart = Chart("Residuals")
    ends = [
        x
        for each in groups
        for x in (each["low"], each["high"], each["actual"] - each["predicted"])
    ]
    across = Axis.around((group["predicted"] for group in groups), "Predicted mean")
    chart.axes(across, Axis.around([0, *ends], "Actual minus predicted"))
    for group in groups:
        x = group["predicted"]
        chart.line([(x, group["low"]), (x, group["high"])], CLASS_COLOURS[4], 3)
        chart.dot((x, group["actual"] - x), _BLUE, counted(group["rows"], "row"))
    chart.note("A group's mean, and the middle 80% of its rows.")
    return chart


def _roc(curves: Sequence[Figures]) -> Chart:
    chart, names = Chart("ROC curve"), [str(curve["class"]) for curve in curves]
    chart.legend(list(zip(names, CLASS_COLOURS, strict=False)) if len(names) > 1 else [])
    chart.axes(
        _shares(1)._replace(title="False positive rate"),
        _shares(1)._replace(title="True positive rate"),
    )
    chart.line([(0, 0), (1, 1)], DARK_GREY, 1, stroke_dasharray="4 3")
    for curve, colour in zip(curves, CLASS_COLOURS, strict=False):
        points = zip(curve["false_positive_rate"], curve["true_positive_rate"], strict=True)
        chart.line(list(points), colour)
    chart.note("The diagonal is chance. Higher is better.")
    return chart


def drift(model: Model, figures: Figures) -> list[Chart]:
    if not figures.get("drift"):
        return []
    inputs, predictions = figures["drift"]["inputs"], figures["drift"]["predictions"]
    features = dict(zip(model.features, model.inputs, strict=True))
    before = figures["profile"]["source"]
    title = "Predictions"
    if "class" in predictions:
        title = f"Predicted probability of {shown(predictions['class'])}"
    charts = [_histograms(title, Feature(""), predictions, before)]
    moved = [each for each in inputs if each["status"] in ("drifted", "shifted")] or inputs[:1]
    charts += [
        _histograms(x["name"], features[x["name"]], x, before) for x in moved[:_MOST_HISTOGRAMS]
    ]
    if not inputs:
        return charts
    which = f": the top {_MOST_BARS} of {len(inputs):,}" if len(inputs) > _MOST_BARS else ""
    chart = Chart(f"Population stability index{which}", FULL_WIDTH)
    rows = [
        (x["name"], [(x["psi"], _STATUS_COLOURS[x["status"]])], f"{x['psi']:.3f}, {x['status']}")
        for x in inputs
    ]
    chart.bars(Axis(0, max(inputs[0]["psi"], DRIFTED)), rows[:_MOST_BARS])
    return [chart, *charts]


def _histograms(title: str, feature: Feature, compared: Figures, before: str) -> Chart:
    if "categories" in compared:
        names = [*map(str, compared["categories"]), "(others)"]
    else:
        edges = [_edge_text(feature, edge) for edge in compared["edges"]]
        inner = [f"{low} to {high}" for low, high in pairwise(edges)]
        names = [f"≤ {edges[0]}", *inner, f"> {edges[-1]}"] if edges else ["(any value)"]
    bins = list(zip(names, compared["shares_before"], compared["shares"], strict=True))
    bins += [(f"({x})", compared[f"{x}_before"], compared[x]) for x in ("missing", "unseen")]
    bins = [each for each in bins if any(each[1:])]
    chart = Chart(title)
    chart.legend([(f"{before.capitalize()} rows", GREY), ("Given rows", _BLUE)])
    rows = [(name, [(old, GREY), (new, _BLUE)], "") for name, old, new in bins]
    chart.bars(_shares(max(max(each[1:]) for each in bins)), rows)
    return chart


def _shares(highest: float) -> Axis:
    return Axis(0, highest or 1, write=lambda share: f"{100 * share:.3g}%")


def _edge_text(feature: Feature, edge: float) -> str:
    if feature.kind.is_temporal:
        with suppress(OverflowError):
            return threshold_text(feature, edge).replace("T", " ")
    return tick_text(edge)


def _signed(change: float | None) -> str:
    return number(None) if change is None else "+" * (change > 0) + brief_number(change, digits=3)
