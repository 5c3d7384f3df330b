"""Options for opening another library's model."""

from dataclasses import dataclass

from treegen.options.group import Names, OptionGroup, option


@dataclass(frozen=True)
class ImportOptions(OptionGroup):
    title = "Another library's model"

    features: Names = option("Column names, in order, if the file lacks them.", "NAMES", default=())
    classes: Names = option("Class labels, in order, if the file lacks them.", "NAMES", default=())
    trust_pickle: bool = option(
        "Open a pickle or joblib file, which runs any code that it holds.", default=False
    )
