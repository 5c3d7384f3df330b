"""Find a model's inputs among a table's columns."""

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Model
from treegen.table.columns.roles import nearest
from treegen.table.raw.names import NameIndex, array_names, listed, loosely, read_sigils, unnamed
from treegen.table.raw.rows import Rows


def match_columns(rows: Rows, model: Model, set_aside: tuple[int, ...] = ()) -> dict[int, int]:
    """The position in `rows` of each input that the model uses. `set_aside` holds no inputs."""
    if not rows.header and not rows.n_rows:  # an empty list
        return {}
    index = NameIndex(rows.names)
    free = [position for position in range(len(rows.names)) if position not in set_aside]
    named = _by_name(rows, index, model)
    is_array = not rows.has_header and rows.names == array_names(len(rows.names))
    if len(free) == len(model.inputs) and _goes_by_position(rows, model, named):
        _check_key_order(rows)
        note = f"took the columns in the model's order: {listed(model.features)}"
        if rows.separator and note not in rows.notes:
            rows.notes.append(note)
        return {used: free[used] for used in model.used_inputs}
    absent = [model.features[used] for used in model.used_inputs if used not in named]
    if not rows.has_header and (absent or is_array):
        fix = "Add a header" if rows.separator else "Give a table with names"
        raise TableError(
            f"{rows.source} has {counted(len(free), 'column')} without names, but the model has "
            f"{len(model.inputs):,}: {listed(model.features)}. {fix}, or just those in that order."
        )
    if absent:
        others = f" It also lacks {listed(absent[1:])}." if absent[1:] else ""
        raise TableError(
            f"{rows.source} has no column {absent[0]!r}, which the model needs. "
            f"{nearest(absent[0], rows, index)}{others}"
        )
    if rows.row_keys and len(named) < len(rows.names):
        _check_key_spellings(rows, index, model, named)
    return {used: named[used] for used in model.used_inputs}


def _check_key_order(rows: Rows) -> None:
    """On its own, a row with its keys in another order would give its cells to other inputs."""
    for number, keys in enumerate(rows.row_keys() if rows.row_keys else (), 1):
        names = list(map(str, keys))
        if len(names) == len(rows.header) and names != list(rows.header):
            raise TableError(
                f"{rows.source}: row {number} has its keys in another order than "
                f"{listed(rows.header)}, and the model has no names to go by. Give every row the "
                "same order, or name the model's columns with --features."
            )


def _check_key_spellings(rows: Rows, index: NameIndex, model: Model, named: dict[int, int]) -> None:
    """On its own, a row would match an input by a spelling that loses to another row's here."""
    spare: dict[str, set[str]] = {}
    taken = {*named.values(), index.exact.get(model.label)}
    for position, key in enumerate(rows.header):
        if position not in taken:
            spare.setdefault(loosely(read_sigils([key])[0].name), set()).add(key)
    for used in model.used_inputs:
        feature, key = model.inputs[used], rows.header[named[used]]
        spellings = filter(None, (feature.name, feature.header))
        rivals = {rival for each in spellings for rival in spare.get(loosely(each), ())}
        for number, keys in enumerate(rows.row_keys() if rivals and rows.row_keys else (), 1):
            names = set(map(str, keys))
            if key not in names and rivals & names:
                raise TableError(
                    f"{rows.source}: row {number} has the key {min(rivals & names)!r} where other "
                    f"rows have {key!r}. Spell it the same in every row."
                )


def _by_name(rows: Rows, index: NameIndex, model: Model) -> dict[int, int]:
    found: dict[int, int] = {}
    for position, feature in enumerate(model.inputs):
        for name in (feature.name, feature.header):
            if name in index.exact:
                found.setdefault(position, index.exact[name])
    taken = {*found.values(), index.exact.get(model.label)}
    for position, feature in enumerate(model.inputs):
        match = None if position in found else index.find(feature.name)
        if match is not None and match not in taken:
            found[position] = match
            taken.add(match)
    # pandas calls its columns 0, 1, ... Libraries go by their order, and not by those labels.
    numbers = [name.removeprefix("x") for name in model.features]
    if not found and not rows.has_header and all(number in index.exact for number in numbers):
        found = {position: index.exact[number] for position, number in enumerate(numbers)}
        if list(found.values()) != sorted(found.values()):
            raise TableError(
                f"The columns are labelled {listed(rows.names)}, which is out of order, and the "
                "model has no names. To go by their order give frame.to_numpy(), or to go by "
                "their labels frame.sort_index(axis=1)."
            )
    return found


def _goes_by_position(rows: Rows, model: Model, named: dict[int, int]) -> bool:
    if rows.has_header:
        # A library's file may have had no names, and nor may the table that was learned from.
        blanks = [unnamed(position) for position in range(len(model.inputs))]
        return not named and list(model.features) in (array_names(len(model.inputs)), blanks)
    return len(named) < len(model.inputs) or not rows.names[0].isdecimal()
