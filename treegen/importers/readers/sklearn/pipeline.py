"""Describe a pipeline's steps as stages on each column."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import ModelError
from treegen.importers.assumptions import NARROW_TYPES, Assumption
from treegen.importers.ensemble import Ensemble, InputHints, UnsupportedError, unsupported
from treegen.importers.integers import as_given, is_rounded
from treegen.importers.readers.objects import check_fitted, described, inside, kind_of
from treegen.importers.readers.sklearn import curves, encoders, frame_steps
from treegen.importers.readers.sklearn.conventions import column_names, plain
from treegen.importers.readers.sklearn.matrix import Matrix, StepReader, side_by_side
from treegen.importers.readers.sklearn.precision import with_shown_types
from treegen.importers.readers.sklearn.scalers import SCALERS, fitted_dtype, scaled, scaler
from treegen.importers.stages import FLOAT32, MULTIPLY, DerivedColumn, Fill, Flag

_ADVICE = (
    "To run the steps yourself, convert the last one with the input that it really gets: "
    "convert(pipeline[-1], data=pipeline[:-1].transform(rows)). Or --mimic learns a close copy of "
    "the whole model."
)


class Step(NamedTuple):
    place: str
    """As scikit-learn's `set_params` names it, such as `prep__numbers__scale`."""
    fitted: Any


class Subset(NamedTuple):
    """The step by which bagging gives one of its members some of the columns, as an array."""

    n_features_in_: int
    feature_names_in_: Sequence[str]
    positions: Sequence[int]

    def transform(self, table: Any) -> Any:
        return np.asarray(table)[:, self.positions]


def is_pipeline(fitted: Any) -> bool:
    library, name = kind_of(fitted)
    return name == "Pipeline" and library in ("sklearn", "imblearn", "feature_engine")


def steps_of(pipeline: Step) -> Iterator[Step]:
    """The steps that run in a prediction, with nested pipelines flattened and no samplers."""
    for name, fitted in pipeline.fitted.steps:
        step = Step(inside(pipeline.place, name), fitted)
        if is_pipeline(fitted):
            yield from steps_of(step)
        elif not (fitted is None or isinstance(fitted, str) or hasattr(fitted, "fit_resample")):
            yield step


def first_fitted(steps: Sequence[Step]) -> Any:
    return next((step for _, step in steps if hasattr(step, "n_features_in_")), None)


def may_keep_sparse(steps: Sequence[Step]) -> bool:
    """Whether the steps may have been fitted on a sparse matrix, and would then hand one on.

    Names do not rule that out, since scikit-learn makes one of a frame of sparse columns.
    """
    return all(_keeps_sparse(step) for _, step in steps)


def _keeps_sparse(step: Any) -> bool:
    if isinstance(step, Subset):
        return True
    centres = getattr(step, "with_mean", False) or getattr(step, "with_centering", False)
    return not centres and kind_of(step)[1] in _SPARSE_STEPS


def behind_steps(
    ensemble: Ensemble,
    steps: Sequence[Step],
    hints: InputHints,
    known_float32: Collection[int] = (),
) -> Ensemble:
    """The ensemble as it acts on the input of the first step."""
    if not steps:
        return as_given(ensemble, hints)
    # A function needs no fitting, so it may not know its columns. They are then the model's own.
    first = first_fitted(steps)
    names = ensemble.names if first is None else column_names(first)
    inputs = list(map(DerivedColumn, range(getattr(first, "n_features_in_", ensemble.n_inputs))))
    dtypes = hints.dtypes_of(names, len(inputs))
    for source in known_float32:
        dtypes[source] = np.float32

    def transformed(dtypes: Sequence[Any], is_widened: bool = False, **fields: Any) -> Matrix:
        matrix = Matrix(inputs, dtypes, bool(hints.is_sparse), is_widened=is_widened, **fields)
        return _through(steps, matrix, hints)

    matrix = transformed(list(dtypes))
    if len(matrix.columns) == ensemble.n_inputs and matrix.untyped_steps:
        matrix = transformed(dtypes := with_shown_types(ensemble, dtypes, transformed, bool(names)))
    given = matrix.columns
    if len(given) != ensemble.n_inputs:
        raise ModelError(f"The steps give {len(given)} columns to a model of {ensemble.n_inputs}.")
    # A number that one step takes as float32 is so for all of them.
    float32_inputs = {each.source for each in given if each.is_float32}
    float32_inputs |= {at for at, dtype in enumerate(dtypes) if dtype == np.dtype(np.float32)}
    rounds: bool | None = False
    # LightGBM has names if the steps hand it a frame, whose integers it keeps.
    if ensemble.assumed.get(Assumption.FLOAT_ARRAY) and not ensemble.names:
        handed_on = transformed([each or np.int64 for each in dtypes]).dtype
        is_open = handed_on.kind != "f" and any(each is None for each in dtypes)
        rounds = is_rounded(ensemble, None if is_open else handed_on, hints)
    if rounds:
        float32_inputs |= {each.source for each in given}
    float32_inputs &= {each.source for each in given if each.is_number}
    given = [each.from_float32() if each.source in float32_inputs else each for each in given]
    last: tuple[Fill, ...] = ()
    if matrix.is_sparse and ensemble.is_sparse_zero_missing:
        if matrix.stores_zeros:
            raise unsupported("XGBoost behind an imputer that writes zeros into a sparse matrix")
        last = (Fill(0.0, math.nan),)
    assumed = {key: {given[at].source for at in own} for key, own in ensemble.assumed.items()}
    if rounds is not None:
        assumed.pop(Assumption.FLOAT_ARRAY, None)
    if not hints.options.dtype:  # which says what all later rows are
        narrow = [each if _is_narrow(each) else None for each in dtypes]
        later = transformed(narrow, may_be_narrower=True)
        if untyped := {source for _, sources in later.untyped_steps for source in sources}:
            assumed[Assumption.DOUBLES] = untyped
        if called := later.untyped_arguments:
            assumed[Assumption.WIDE_COLUMNS] = called
    return ensemble._replace(
        n_inputs=len(inputs),
        names=names,
        columns=[
            DerivedColumn(given[at].source, given[at].stages + last + stages, has_sets)
            for at, stages, has_sets in ensemble.columns
        ]
        + list(matrix.dropped),
        needs_frame=True,
        is_sparse=bool(hints.is_sparse) or ensemble.is_sparse,
        assumed=assumed,
        float32_inputs=float32_inputs,
        has_lost_spaces=ensemble.has_lost_spaces and first is None,
    )


def _is_narrow(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).name in NARROW_TYPES


def _through(steps: Sequence[Step], matrix: Matrix, hints: InputHints) -> Matrix:
    for step in steps:
        library, name = kind_of(step.fitted)
        if is_pipeline(step.fitted):
            matrix = _through(list(steps_of(step)), matrix, hints)
        elif isinstance(step.fitted, Subset):
            matrix = matrix.as_array(matrix.columns, matrix.dtype).taken(step.fitted.positions)
        elif (library, name) == ("sklearn", "FrozenEstimator"):
            matrix = _through([Step(step.place, step.fitted.estimator)], matrix, hints)
        elif library == "sklearn" and name in ("ColumnTransformer", "FeatureUnion"):
            matrix = _branches(step, _checked(step.fitted, matrix), hints)
        elif not isinstance(step.fitted, str):  # "passthrough"
            matrix = _read(step, matrix, hints)
    return matrix


def _read(step: Step, matrix: Matrix, hints: InputHints) -> Matrix:
    (library, name), what = kind_of(step.fitted), described(step.fitted, step.place)
    if name not in _READERS.get(library, ()):
        raise unsupported(what, _ADVICE)
    if name == "SelectFromModel" and not hints.is_trusted:
        raise ModelError(
            f"To find its columns, {what} runs trees that nothing has checked. "
            "If you trust where the file came from, pass --trust-pickle."
        )
    try:
        return _READERS[library][name](step.fitted, _checked(step.fitted, matrix))
    except UnsupportedError as error:
        raise ModelError(f"In {what} {error} {_ADVICE}") from None


def _checked(step: Any, matrix: Matrix) -> Matrix:
    """The step's input, with the type that it was fitted on where no other is known."""
    check_fitted(step)
    if getattr(step, "n_features_in_", 0) not in (0, len(matrix.columns)):
        name = type(step).__name__
        raise ModelError(f"The {name} was not fitted on the output of the step before it.")
    dtype = fitted_dtype(step) if matrix.dtype is None else None
    if dtype is None or (matrix.may_be_narrower and not _is_narrow(dtype)):
        return matrix
    return matrix.as_array(matrix.columns, dtype)


def _branches(step: Step, matrix: Matrix, hints: InputHints) -> Matrix:
    """A ColumnTransformer, or a FeatureUnion, each of whose branches gets all the columns."""
    fitted, parts = step.fitted, []
    is_union = hasattr(fitted, "transformer_list")
    for name, branch, *_ in fitted.transformer_list if is_union else fitted.transformers_:
        own = matrix if is_union else matrix.taken(fitted._transformer_to_input_indices[name])
        if not own.columns or (isinstance(branch, str) and branch == "drop"):
            continue
        part = _through([Step(inside(step.place, name), branch)], own, hints)
        if (weight := (fitted.transformer_weights or {}).get(name)) is not None:
            if not weight > 0:
                raise unsupported(f"a transformer weight of {weight}")
            # NumPy narrows a Python float to the array's type.
            part = scaled(part, [(MULTIPLY, np.ones(1, part.float_type) * weight)])
        parts.append(part)
    is_sparse = any(part.is_sparse for part in parts) if is_union else fitted.sparse_output_
    joined = side_by_side(matrix, parts, bool(is_sparse))
    return _as_output(fitted, joined)


def _as_output(step: Any, matrix: Matrix) -> Matrix:
    """The columns of an array share one type, and those of a frame keep their own."""
    import sklearn

    configured = getattr(step, "_sklearn_output_config", {}).get("transform")
    is_array = (configured or sklearn.get_config()["transform_output"]) == "default"
    return matrix.as_array(matrix.columns, matrix.dtype) if is_array else matrix


def _selector(step: Any, matrix: Matrix) -> Matrix:
    pairs = zip(matrix.columns, step.get_support(), strict=True)
    dropped = [column for column, is_kept in pairs if not (is_kept or column.is_number)]
    selected = _as_output(step, matrix).taken(step.get_support(indices=True))
    return selected._replace(dropped=[*matrix.dropped, *dropped])


def _imputer(step: Any, matrix: Matrix) -> Matrix:
    # An imputer with another `missing_values` refuses NaN, so it is harmless to fill NaN too.
    sentinel = plain(step.missing_values)
    sentinel = sentinel if isinstance(sentinel, str | int | float) else math.nan
    if isinstance(sentinel, float) and sentinel % 1 > 0 and matrix.dtype == np.dtype(np.float32):
        sentinel = float(np.float32(sentinel))  # NumPy narrows a Python float to the array's type
        matrix = matrix._replace(columns=[column.then(FLOAT32) for column in matrix.columns])
    is_kept = (step.statistics_ == step.statistics_) | step.keep_empty_features
    fills = step.statistics_[is_kept].astype(getattr(step, "_fill_dtype", step.statistics_.dtype))
    columns = [
        matrix.columns[index].then(Fill(sentinel, math.nan if fill is None else plain(fill)))
        for index, fill in zip(np.flatnonzero(is_kept), fills, strict=True)
    ]
    if step.add_indicator:
        columns += [matrix.columns[at].then(Flag(sentinel)) for at in step.indicator_.features_]
    writes_zeros = matrix.is_sparse and bool((fills == 0).any())
    dtype = matrix.dtype
    if dtype is not None and step.strategy in ("mean", "median"):
        dtype = dtype if dtype.kind == "f" else np.float64
    return matrix.as_array(columns, dtype, stores_zeros=matrix.stores_zeros or writes_zeros)


_SELECTORS = (
    "VarianceThreshold SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe "
    "GenericUnivariateSelect RFE RFECV SequentialFeatureSelector SelectFromModel"
)
_SPARSE_STEPS = (
    f"{_SELECTORS} StandardScaler RobustScaler MaxAbsScaler SimpleImputer FunctionTransformer "
    "Binarizer FeatureUnion"
).split()
_READERS: dict[str, dict[str, StepReader]] = {
    "sklearn": {
        "SimpleImputer": _imputer,
        **encoders.READERS,
        **curves.READERS,
        **dict.fromkeys(SCALERS, scaler),
        **dict.fromkeys(_SELECTORS.split(), _selector),
    },
    "category_encoders": frame_steps.CATEGORY_ENCODERS,
    "feature_engine": frame_steps.FEATURE_ENGINE,
}
