"""Tell model files from tables, and from each other, by their content."""

import codecs
import os
import re
from pathlib import Path

from treegen import importers
from treegen.api.model import Model
from treegen.errors import LimitError, ModelError, OptionError
from treegen.files import StrPath, read_bytes, reporting_failure
from treegen.limits import MAX_MODEL_FILE_BYTES
from treegen.modelfile import json_format, text
from treegen.options import ImportOptions, flag

_HEAD_BYTES = 65_536


def is_model_file(path: StrPath) -> bool:
    if not os.path.isfile(path):  # a look into a pipe would use it up
        return False
    head = _head(path)
    return _is_text_tree(head) or _is_one_json_object(head) or importers.recognise(head)


def open_model_file(path: StrPath, options: ImportOptions) -> Model:
    try:
        return _open(path, options)
    except (ModelError, LimitError) as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None


def _open(path: StrPath, options: ImportOptions) -> Model:
    if os.path.isfile(path):
        if (size := os.path.getsize(path)) > MAX_MODEL_FILE_BYTES:
            raise LimitError(f"It has {size:,} bytes; the limit is {MAX_MODEL_FILE_BYTES:,}.")
        head = _head(path)
        if not json_format.recognise(head) and importers.recognise(head):
            imported = importers.import_file(Path(path), options)
            return Model.of(imported.model, library=imported.library)
    content = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    head = content[:_HEAD_BYTES]
    for name in options.given().keys() - {"trust_pickle"}:
        raise OptionError(f"{flag(name)} applies only to another library's model.")
    if _is_one_json_object(head):
        return Model.of(json_format.parse(content))
    if _is_text_tree(head):
        return Model.of(text.parse(_decoded(content)))
    raise ModelError(
        f"It is {'not a model' if content.strip() else 'empty'}. A model is a file from "
        "`treegen train`, a tree in the text format, or one saved by scikit-learn, XGBoost, "
        "LightGBM or CatBoost."
    )


def _head(path: StrPath) -> bytes:
    with reporting_failure("read", path), open(path, "rb") as stream:
        return stream.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def _is_one_json_object(head: bytes) -> bool:
    is_json_lines = re.match(rb"\s*\{[^\n]*\}\s*\n\s*\{", head)
    return json_format.recognise(head) or bool(
        re.match(rb'\s*\{\s*("|$)', head) and not is_json_lines
    )


def _is_text_tree(head: bytes) -> bool:
    return text.recognise(head.decode(errors="replace"))


def _decoded(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ModelError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
