"""Run generated Python, JavaScript and C."""

import shutil

import pytest

import treegen
from treegen.emit.procedural.paths import Paths


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


TARGETS = (
    "python",
    pytest.param("javascript", marks=needs("node")),
    pytest.param("c", marks=needs("cc")),
)


def force_tables(monkeypatch):
    """Have every model written as tables, however small."""
    monkeypatch.setattr(Paths, "is_modest", lambda *_: False)


def assert_verifies(model, target, **options):
    report = treegen.verify(model, target=target, **options)
    assert report, report


def python_module(model, **options):
    namespace = {}
    exec(treegen.compile(model, target="python", **options), namespace)
    return namespace
