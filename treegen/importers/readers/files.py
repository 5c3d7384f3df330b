"""Find the reader for a saved file."""

import io
import logging
from typing import Any

from treegen.errors import ModelError, TreegenError, UnavailableError, import_extra
from treegen.importers.ensemble import Ensemble, InputHints
from treegen.importers.formats import Format, identify
from treegen.importers.integers import as_given
from treegen.importers.readers import catboost, fitted, lightgbm, xgboost

logger = logging.getLogger("treegen")

_ORIGINAL = (
    "Convert the model that it was exported from. Or put its predictions in a table, and learn a "
    "close copy from that."
)
_HOW_TO_SAVE = {
    Format.XGBOOST_BINARY: "Load it in XGBoost 3.0 or earlier, and call save_model('model.json').",
    Format.XGBOOST_DUMP: "Write the model with save_model('model.json').",
    Format.LIGHTGBM_DUMP: "Write the model with save_model('model.txt').",
    Format.ONNX: _ORIGINAL,
    Format.PMML: _ORIGINAL,
}
# Every tree model has one of these. skops leaves them to the caller because a node can point out of
# bounds. Importing checks each node, and never lets scikit-learn's native code follow one.
_CHECKED_TYPES = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "numpy.dtype",  # plain data, which every SimpleImputer holds
)


def read_file(content: bytes, hints: InputHints) -> Ensemble:
    match found := identify(content):
        case Format.XGBOOST_JSON:
            return xgboost.read_json(content, hints)
        case Format.XGBOOST_UBJSON:
            return xgboost.read_ubjson(content, hints)
        case Format.LIGHTGBM_TEXT:
            return as_given(lightgbm.read_text(content, hints), hints)
        case Format.CATBOOST_JSON:
            return catboost.read_json(content, hints)
        case Format.CATBOOST_BINARY:
            return catboost.read_binary(content, hints)
        case Format.PICKLE | Format.SKOPS:
            return _read_object(content, found, hints)
        case None:
            raise ModelError("It is not a model of XGBoost, LightGBM, CatBoost or scikit-learn.")
        case _:
            raise ModelError(f"It is {found}. {_HOW_TO_SAVE[found]}")


def _read_object(content: bytes, found: Format, hints: InputHints) -> Ensemble:
    load = _load_pickle if found is Format.PICKLE else _load_skops
    hints = hints._replace(is_trusted=hints.options.trust_pickle)
    try:
        ensemble = fitted.read_fitted(load(content, hints.options.trust_pickle), hints)
    except TreegenError:
        raise
    except ImportError as error:
        raise UnavailableError(f"The model needs {error.name}. Install it.") from error
    except Exception as error:  # unpickling damaged bytes can raise anything
        raise ModelError(
            f"It looks like {found}, but cannot be loaded ({error!r}). It is damaged, or "
            "was saved by another release of its library."
        ) from error
    if hints.options.trust_pickle:
        return ensemble
    logger.info("verify runs a skops file in scikit-learn only with --trust-pickle.")
    return ensemble._replace(predict=None)


def _load_pickle(content: bytes, is_trusted: bool) -> Any:
    if not is_trusted:
        raise ModelError(
            "It looks like a pickle or joblib file, which runs code when it is opened. "
            "If you trust where it came from, pass --trust-pickle."
        )
    import joblib

    return joblib.load(io.BufferedReader(io.BytesIO(content)))


def _load_skops(content: bytes, is_trusted: bool) -> Any:
    skops = import_extra("skops.io", "skops", "Reading a skops file")
    untrusted = skops.get_untrusted_types(data=content)
    unchecked = [name for name in untrusted if name not in _CHECKED_TYPES]
    if unchecked and not is_trusted:
        raise ModelError(
            f"It holds types that skops does not trust: {', '.join(map(repr, unchecked))}. "
            "If you trust where it came from, pass --trust-pickle."
        )
    return skops.loads(content, trusted=untrusted)
