"""pandas saves its index after the columns, and names it in the metadata of Parquet and Arrow."""

import json
import re
from pathlib import Path
from typing import Any

from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import is_unnamed_index

_MOST_SCHEMA_BYTES = 1 << 24


def index_in_table(table: Any) -> list[str]:
    metadata = table.schema.metadata if is_instance(table, "pyarrow", "Table") else None
    return _named_levels(metadata.get(b"pandas", b"").decode(errors="replace")) if metadata else []


def index_in_file(path: Path) -> list[str]:
    import polars as pl

    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith(b"PAR1"):
            file.seek(0)
            return _named_levels(pl.read_parquet_metadata(file).get("pandas", ""))
        # Polars gives no metadata for Arrow, but the file starts with a schema that has it as text.
        size = min(int.from_bytes(start[12:], "little"), _MOST_SCHEMA_BYTES)
        return _named_levels(file.read(size).decode(errors="replace"))


def _named_levels(metadata: str) -> list[str]:
    if not (match := re.search(r'"index_columns":\s*(?=\[)', metadata)):
        return []
    try:
        levels, _ = json.JSONDecoder().raw_decode(metadata, match.end())
    except (ValueError, RecursionError):
        return []
    # An index that counts in even steps is only described, and has no column.
    names = (level.get("name") if isinstance(level, dict) else level for level in levels)
    return [str(name) for name in names if name is not None and not is_unnamed_index(str(name))]
