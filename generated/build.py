"""Rebuild the examples in this folder: `make generated`. A test fails when they are stale."""

from pathlib import Path

import treegen
from treegen.emit import TARGETS

FOLDER = Path(__file__).parent


def examples() -> dict[str, str]:
    """The content of each file, by name."""
    files = {}
    for name in ("auto", "diabetes"):
        table = FOLDER.parent / "data" / f"{name}.csv"
        model = treegen.train(table)
        for target, details in TARGETS.items():
            files[name + details.suffixes.split()[0]] = treegen.compile(model, target)
        files[f"{name}.classic.txt"] = treegen.compile(table, "text", preset="classic")
    return files


if __name__ == "__main__":
    for name, content in examples().items():
        (FOLDER / name).write_bytes(content.encode())
