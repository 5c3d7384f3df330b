import functools
import re
import subprocess

import pytest

import treegen
from tests.support.code import assert_verifies, force_tables, needs
from tests.support.models import EVERY_KIND_OF_INPUT, Split, categorical, model_of, random_model
from treegen.ir import Feature
from treegen.verifier.runners import c

pytestmark = needs("cc")

AS_CPP = ("c++", "-x", "c++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror")
SANITIZED = ("cc", *c.STRICT_FLAGS, "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover")

CITY = categorical("City", "Oslo", "à", padding=" \xa0")
SMALL = model_of(
    [CITY, Feature("int")],
    Split("City", ["Oslo", "à"], [1, 0], Split("int", 0, [0.25, 0.75], [1, 0])),
    classes=("no", "yes"),
)


@pytest.mark.parametrize("is_tables", [False, True], ids=["statements", "tables"])
@pytest.mark.parametrize(
    "build", [pytest.param(AS_CPP, marks=needs("c++")), SANITIZED], ids=["c++", "sanitized"]
)
def test_other_builds(build, is_tables, monkeypatch):
    model = random_model("softmax", 3, EVERY_KIND_OF_INPUT, depth=3)
    if is_tables:
        force_tables(monkeypatch)
    assert ("model_walk" in treegen.compile(model, target="c")) == is_tables
    monkeypatch.setattr(c, "run", functools.partial(c.run, build=build))
    assert_verifies(model, "c", proba=True)


@needs("nm")
def test_two_models_link_into_one_program(tmp_path, monkeypatch):
    (tmp_path / "first.c").write_text(treegen.compile(SMALL, "c", name="first"), encoding="utf-8")
    force_tables(monkeypatch)
    second = treegen.compile(SMALL, "c", name="second", proba=True)
    (tmp_path / "second.c").write_text(second, encoding="utf-8")
    (tmp_path / "main.c").write_text(
        r"""
        #define FIRST_DECLARATIONS_ONLY
        #include "first.c"
        #include "second.c"
        #include <stdio.h>
        int main(void) {
            first_row padded = {.city = "\302\240 \303\240\302\240", .int_ = 0};
            second_row missing = {.city = NULL, .int_ = 0};
            double shares[SECOND_N_CLASSES];
            printf("%s %s ", first_predict(&padded), second_predict(&missing, NULL));
            second_predict_batch(NULL, 0, NULL, NULL);
            second_predict(&missing, shares);
            printf("%g", shares[1]);
            return 0;
        }
        """
    )

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    output("cc", *c.STRICT_FLAGS, "-c", "first.c", "second.c")
    output("cc", *c.STRICT_FLAGS, "main.c", "first.o", "-o", "main", "-lm")
    assert output("./main") == "no yes 0.75"
    for name in ("first", "second"):
        categories = output("nm", "-g", f"{name}.o")
        exported = [
            line.split()[-1].lstrip("_") for line in categories.splitlines() if " U " not in line
        ]
        assert exported == [f"{name}_predict", f"{name}_predict_batch"]
        assert "alloc" not in categories


def test_a_very_wide_row_is_copied_by_loops():
    model = random_model("boosted", 0, [CITY, *(Feature(f"x{at}") for at in range(60))], n_trees=12)
    code = treegen.compile(model, target="c")
    assert "low_copies" in code
    assert_verifies(model, "c")


@pytest.mark.parametrize("build", [(), SANITIZED], ids=["strict", "sanitized"])
def test_rows_of_which_little_is_tested_are_read_in_place(build, monkeypatch):
    force_tables(monkeypatch)
    model = random_model("softmax", 0, [Feature(f"x{at}") for at in range(30)], n_trees=9, depth=3)
    assert "model_spread" not in treegen.compile(model, target="c")
    monkeypatch.setattr(c, "run", functools.partial(c.run, build=build))
    assert_verifies(model, "c", proba=True)


def test_a_tree_of_middle_size_has_statements_for_one_row_and_tables_for_many():
    inputs = [CITY, *(Feature(f"x{at}") for at in range(40))]
    model = random_model("tree with cutoff", 1, inputs, depth=14)
    code = treegen.compile(model, target="c", proba=True)
    assert ("MODEL_IS_CITY" in code, "walk_rows" in code, "walk_trees" in code) == (
        True,
        True,
        False,
    )
    assert_verifies(model, "c", proba=True)


@needs("size")
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os -DMODEL_BATCH_STACK=0"])
@pytest.mark.parametrize(("shape", "n_trees"), [("class tree", 1), ("calibrated", 40)])
def test_the_opening_comment_bounds_the_memory(shape, n_trees, flags, tmp_path):
    code = treegen.compile(random_model(shape, n_trees=n_trees), "c", proba=True)
    (tmp_path / "model.c").write_text(code, encoding="utf-8")
    build = ["cc", *c.STRICT_FLAGS, *flags.split(), "-fstack-usage", "-c", "model.c"]
    subprocess.run(build, cwd=tmp_path, check=True)
    frames = re.findall(r"\t(\d+)\t", (tmp_path / "model.su").read_text())
    sections = subprocess.check_output(["size", "-A", "model.o"], cwd=tmp_path, text=True)
    data = sum(map(int, re.findall(r"^\.(?:rodata|data|bss)\S* +(\d+)", sections, re.M)))
    said = re.search(r"at most (\S+) bytes of constant data and (\S+) bytes of stack", code)
    most_data, most_stack = (int(each.replace(",", "")) for each in said.groups())
    assert most_data / 4 < data <= most_data
    assert sum(map(int, frames)) <= most_stack + 4096 * (n_trees > 1 and "STACK" not in flags)
    assert most_stack < 2048


def test_a_wrong_batch_fails_the_check(tmp_path):
    code = treegen.compile(SMALL, target="c").replace("&rows[i]", "&rows[0]")
    (tmp_path / "model.c").write_text(code, encoding="utf-8")
    assert treegen.verify(SMALL, target="c", code=tmp_path / "model.c").n_differences


@pytest.mark.parametrize("name", ["my model", "1st", "x;", "größe", ""])
def test_a_name_must_be_an_identifier(name):
    with pytest.raises(treegen.OptionError, match="--name"):
        treegen.compile(SMALL, target="c", name=name)


@pytest.mark.parametrize("classes", [("a\0b", "a"), (2**63, 0)])
def test_a_class_that_c_cannot_hold_is_refused(classes):
    with pytest.raises(treegen.LimitError, match="class"):
        treegen.compile(model_of([], [1, 0], classes=classes), target="c")


def test_verify_says_when_there_is_no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(treegen.UnavailableError, match="no-such-compiler"):
        treegen.verify(SMALL, target="c")


@pytest.mark.parametrize("n_inputs", [1, 40])
def test_the_missing_row_has_every_field_missing(n_inputs, tmp_path):
    inputs = [CITY, *(Feature(f"x{at}") for at in range(n_inputs))]
    tree = Split("City", ["Oslo"], 1.0, 2.0)
    for feature in inputs[1:]:
        tree = Split(feature.name, 5, 3.0, tree)
    (tmp_path / "m.c").write_text(treegen.compile(model_of(inputs, tree), "c"))
    main = "int main(void) { model_row row = MODEL_MISSING_ROW; return model_predict(&row); }"
    (tmp_path / "main.c").write_text(f'#include "m.c"\n{main}\n')
    subprocess.run(["cc", *c.STRICT_FLAGS, "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 2
