"""Turn a model, or a table to learn from, into code."""

import logging
from typing import Any, Literal, overload

from treegen import emit
from treegen.api.sources import SOURCE_OPTIONS, Source, open_source, refuse_reading
from treegen.options import CompileOptions, sort_options


@overload
def compile(source: Source, target: Literal["excel"], **options: Any) -> bytes: ...
@overload
def compile(source: Source, target: str = "python", **options: Any) -> str: ...
def compile(source: Source, target: str = "python", **options: Any) -> str | bytes:
    """The code for `source`, or a workbook's bytes. Keywords are `treegen compile`'s options."""
    compiling, *_ = sort_options({"target": target, **options}, CompileOptions, *SOURCE_OPTIONS)
    emit.check_options(compiling)  # before the wait for learning
    model, dataset = open_source(source, options)
    if dataset is None and options.get("data") is None:
        refuse_reading(options, "the source is a model")
        if model.assumed:
            from treegen.api.assumptions import open_question

            if question := open_question(model):
                logging.getLogger("treegen").warning(question)
    return emit.generate_file(model, compiling, model.source_name)
