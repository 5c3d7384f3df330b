"""The svg target: a picture of one tree."""

import math
from collections.abc import Sequence

from treegen.display import counted
from treegen.emit.header import header_lines, option_lines
from treegen.emit.job import Job
from treegen.emit.svg.canvas import (
    FAINT_INK,
    Canvas,
    comment_safe,
    escaped,
    shortened,
    width_of,
)
from treegen.emit.svg.keys import ClassKey, Key, NumberKey
from treegen.emit.svg.layout import BEND, LINE_HEIGHT, DrawnNode, place_nodes
from treegen.emit.svg.leaves import LeafTable
from treegen.emit.svg.legend import Legend
from treegen.emit.templates import render
from treegen.errors import OptionError
from treegen.ir import Combine, Model, Tree
from treegen.ir.notation import brief_number, size_text

_MARGIN = 24
_TITLE_SIZE = 18
_TREE_TOP = 80
_LEAST_WIDTH = 520
_LEAST_NAME_ROOM, _MOST_NAME_ROOM = 160, 440
_WIDEST_TITLE = _WIDEST_TREE_AND_NAMES = 1000
# How much wider a line may come out: in bold, and in a wide font.
_BOLD, _LOOSE = 1.18, 1.08


def generate(job: Job) -> str:
    model, number = job.original, job.options.tree or 1
    if number > len(model.trees):
        raise OptionError(
            f"There is no --tree {number}: the model has {counted(len(model.trees), 'tree')}."
        )
    tree = model.trees[number - 1]
    nodes = place_nodes(tree, model.inputs)
    ends = [node for node in nodes if not node.children]
    names_classes = tree.width > 1 or tree.width == len(model.classes)
    tree_width = max(node.right for node in nodes) + 16
    # The table has a column of class names, and may name the positive class over the next.
    spare = (_WIDEST_TREE_AND_NAMES - tree_width) / (1 + (model.positive is not None))
    name_room = min(max(spare, _LEAST_NAME_ROOM), _MOST_NAME_ROOM)
    key: Key = ClassKey(model, ends, name_room) if names_classes else NumberKey(model, ends)
    heading = "score" if key.holds_scores and not names_classes else model.label
    measure = "rows" if model.counts_rows(tree) else "weight"
    table = LeafTable(ends, key, heading, measure, name_room)

    title, subtitle = f"Predicting {model.label}", _subtitle(model, number, tree, key)
    title_width = min(_BOLD * width_of(title, _TITLE_SIZE) + 1, _WIDEST_TITLE)
    inner_width = max(
        tree_width + table.width, title_width, _LOOSE * width_of(subtitle), _LEAST_WIDTH
    )
    width = math.ceil(inner_width) + 2 * _MARGIN
    table_left = width - _MARGIN - table.width if nodes[0].children else _MARGIN + tree_width

    canvas = Canvas()
    _draw_title(canvas, title, subtitle, inner_width)
    _draw_branches(canvas, nodes, key, table_left)
    _draw_conditions(canvas, nodes[1:])
    table.draw(canvas, table_left, _TREE_TOP)
    legend = Legend(canvas, _MARGIN, width - _MARGIN, _TREE_TOP + ends[-1].y + 42)
    legend.draw(key, nodes, measure)
    used = [model.inputs[index] for index in model.used_inputs]
    header, options = header_lines(model, used, job.options), option_lines(model, job.options)
    return render(
        "svg.svg.jinja",
        width=width,
        height=math.ceil(legend.y) + _MARGIN,
        comment=map(comment_safe, header[: -len(options)]),
        # No comment can hold the two hyphens of an option.
        options=map(escaped, options),
        title=escaped(f"A decision tree that predicts {model.label}"),
        shapes=canvas.shapes,
    )


def _subtitle(model: Model, number: int, tree: Tree, key: Key) -> str:
    def name(position: int) -> str:
        return shortened(str(model.classes[position]), _MOST_NAME_ROOM)

    parts = [] if model.is_single_tree else [f"Tree {number} of {len(model.trees)}"]
    parts.append(counted(tree.n_leaves, "leaf", "leaves"))
    if tree.weight[0]:
        parts.append(
            size_text(brief_number(tree.weight[0], digits=3), is_rows=model.counts_rows(tree))
        )
    if model.formula is not None:
        is_one_of_several = tree.width < model.n_scores
        score = f"score {tree.output + 1} of {model.n_scores}" if is_one_of_several else "the score"
        parts.append(f"leaves add to {score + 's' * (tree.width > 1)}")
        parts.append("a formula, not drawn, gives the prediction")
    elif key.holds_scores and tree.width < len(model.classes):
        fed = (model.positive or 0) if model.has_shared_score else tree.output
        parts.append(f"leaves add to the score of class {name(fed)}")
    elif key.holds_scores:
        parts.append(f"leaves add to {'a score per class' if model.classes else 'the score'}")
    elif not model.is_single_tree:
        parts.append(
            "the trees vote" if model.combine is Combine.VOTE else "the trees are averaged"
        )
    elif model.cutoff is not None and model.positive is not None:
        bound = "from" if model.cutoff.inclusive else "above"
        parts.append(f"{name(model.positive)} {bound} {100 * model.cutoff.score:.4g}%")
    return " · ".join(parts)


def _draw_title(canvas: Canvas, title: str, subtitle: str, room: float) -> None:
    fitted = shortened(title, room / _BOLD, _TITLE_SIZE)
    tooltip = title if fitted != title else ""
    canvas.text(_MARGIN, _MARGIN + 6, fitted, size=_TITLE_SIZE, font_weight="bold", tooltip=tooltip)
    canvas.text(_MARGIN, _MARGIN + 28, subtitle, fill=FAINT_INK)


def _draw_branches(canvas: Canvas, nodes: Sequence[DrawnNode], key: Key, table_left: float) -> None:
    def stroke(node: DrawnNode, start: str) -> None:
        end = _MARGIN + node.right + 0.5 if node.children else table_left
        colour, path = key.appearance(node.value).branch_colour, f"{start}H{end:.1f}"
        canvas.add("path", d=path, fill="none", stroke=colour, stroke_width=node.thickness)

    stroke(nodes[0], f"M{_MARGIN} {_TREE_TOP + nodes[0].y:.1f}")
    for parent in nodes:
        x = _MARGIN + parent.right
        total, above = sum(child.thickness for child in parent.children), 0.0
        for child in parent.children:
            # Children leave side by side, squeezed if the least thickness has made them too wide.
            slack = max(parent.thickness - child.thickness, 0.0)
            offset = slack * (above / (total - child.thickness) - 0.5)
            start, end = _TREE_TOP + parent.y + offset, _TREE_TOP + child.y
            half = x + BEND / 2
            bend = f"C{half:.1f} {start:.1f} {half:.1f} {end:.1f} {x + BEND:.1f} {end:.1f}"
            stroke(child, f"M{x:.1f} {start:.1f}{bend}")
            above += child.thickness


def _draw_conditions(canvas: Canvas, nodes: Sequence[DrawnNode]) -> None:
    for node in nodes:
        x, y = _MARGIN + node.left, _TREE_TOP + node.y
        top = y - node.thickness / 2 - LINE_HEIGHT * len(node.lines) - 2
        for position, line in enumerate(node.lines):
            middle = top + LINE_HEIGHT * (position + 0.5)
            canvas.text(x, middle, line, tooltip=node.condition.tooltip)
        if node.takes_missing:
            canvas.ring(x - 3, y)
