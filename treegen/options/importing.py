"""Options for opening another library's model."""

from dataclasses import dataclass
from typing import Literal

from treegen.options.group import Names, OptionGroup, option


@dataclass(frozen=True)
class ImportOptions(OptionGroup):
    title = "Another library's model"

    data: object | None = option(
        "Rows to check on. For another library's model, give them as that library gets them, so "
        "that treegen can also learn their names, types and categories.",
        "TABLE",
    )
    features: Names = option("Column names, in order, if the file lacks them.", "NAMES", default=())
    classes: Names = option("Class labels, in order, if the file lacks them.", "NAMES", default=())
    categories: Names = option(
        "All the categories of a CatBoost model, which saves only their hashes.",
        "VALUES",
        default=(),
    )
    dtype: Literal["float32", "float64"] | None = option(
        "Whether a scikit-learn pipeline, or LightGBM, is given float32 or float64.", "TYPE"
    )
    sparse: bool | None = option(
        "Whether XGBoost is given a sparse matrix, in which zeros are missing."
    )
    missing_value: float | None = option(
        "XGBoost's missing= setting, which its files do not record.", "NUMBER"
    )
    category_codes: bool | None = option(
        "Rows give categories as the codes 0, 1, ..., to an XGBoost model of a data frame."
    )
    raw_scores: bool | None = option(
        "Whether a CatBoost file with a Poisson or Tweedie loss leaves out exp, as catboost.train "
        "does."
    )
    first_rounds: int | None = option(
        "Use only the first N rounds of a boosted model.", "N", least=1
    )
    trust_pickle: bool = option(
        "Open a pickle or joblib file. This runs any code in it.", default=False
    )
