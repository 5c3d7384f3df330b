import base64
import json
import os
import random
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import treegen
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_INPUTS,
    SHAPES,
    Split,
    model_of,
    random_model,
    random_rows,
)
from treegen.files import replacing
from treegen.interpret import batch
from treegen.ir import Feature
from treegen.modelfile.json import writing

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def packed(monkeypatch):
    monkeypatch.setattr(writing, "MOST_NODES_LISTED", 0)


@pytest.fixture(params=["listed", "packed"])
def either_layout(request, monkeypatch):
    monkeypatch.setattr(writing, "MOST_NODES_LISTED", 10**6 * (request.param == "listed"))


@pytest.mark.usefixtures("either_layout")
@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_model_comes_back_whole(shape, path):
    model = random_model(shape, 3, EVERY_KIND_OF_INPUT + HOSTILE_INPUTS, options={"seed": 1})
    treegen.save(model, path)
    loaded, model = treegen.load(path), model.without_unused_values()
    assert loaded.fingerprint == model.fingerprint
    for name in ("inputs", "label", "classes", "positive", "cutoff", "origin", "options"):
        assert getattr(loaded, name) == getattr(model, name)
    assert list(map(type, loaded.classes)) == list(map(type, model.classes))


@pytest.mark.usefixtures("either_layout")
def test_every_double_is_kept_exactly(path):
    bits = np.random.default_rng(0).integers(0, 0x7FE0 << 48, 300, dtype=np.int64)
    numbers = [*bits.view(np.float64).tolist(), 5e-324, -0.0, 0.1 + 0.2]
    model = model_of([Feature("x")], *(Split("x", number, number, 0.0) for number in numbers))
    treegen.save(model, path)
    assert treegen.load(path).fingerprint == model.fingerprint


@pytest.mark.usefixtures("either_layout")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_an_editor_saved_again_still_loads(path, encoding):
    model = random_model("mean forest", classes=("Köln", "Málaga", "Oslo"))
    treegen.save(model, path)
    text = json.dumps(json.loads(path.read_bytes()), indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text.replace("/", "\\/"), encoding=encoding, newline="\r\n")
    assert treegen.load(path).fingerprint == model.fingerprint


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_sample_of_each_version_opens_and_predicts_as_it_did(version):
    model = treegen.load(SAMPLES / f"version-{version}.json")
    recorded = json.loads((SAMPLES / "expected.json").read_text())
    assert treegen.predict(model, recorded["rows"]).tolist() == recorded["predictions"]
    assert (
        treegen.predict(model, recorded["rows"], proba=True).tolist() == recorded["probabilities"]
    )


def damage(tree_field, position, value):
    return lambda saved: saved["trees"][1][tree_field].__setitem__(position, value)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda saved: saved.update(version=4), "version 4.*upgrade"),
        (lambda saved: saved.pop("trees"), "missing required field `trees`"),
        (lambda saved: saved.update(link="cube"), "'cube' - at `..link`"),
        (lambda saved: saved.update(classes=[3, 3, 7]), "distinct"),
        (lambda saved: saved["trees"][1]["left"].pop(), "Tree 2 has arrays of different lengths"),
        (damage("left", 0, 10**6), "Tree 2, node 0 has a child that is out of range"),
        (damage("right", 1, 0), "Tree 2, node 1 .*cycle"),
        (damage("right", 0, 1), "exactly one parent"),
        (damage("left", 0, 1.5), r"Expected `int`, got `float` - at `..trees.1..left.0.`"),
        (damage("feature", 0, 99), "column outside"),
        (damage("value", 4, None), r"Expected `float`, got `null` - at `..trees.1..value.4.`"),
        (damage("threshold", 0, "low"), r"got `str` - at `..trees.1..threshold.0.`"),
    ],
)
@pytest.mark.parametrize("either_layout", ["listed"], indirect=True)
def test_damage_is_named(path, edit, message, either_layout):
    assert_refused(path, edit, message)


def repack(field, edit, dtype=None):
    def repacked(saved):
        stored = saved["trees"][field]
        array = np.frombuffer(base64.b64decode(stored["base64"]), stored["type"])
        array = np.asarray(edit(array), dtype or array.dtype)
        stored.update(type=array.dtype.name, base64=base64.b64encode(array).decode())

    return repacked


@pytest.mark.usefixtures("packed")
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (repack("left", lambda left: left[:-1]), "arrays of different lengths"),
        (repack("left", lambda left: left + 0.5, "float32"), "whole numbers"),
        (repack("right", np.zeros_like), "Tree 1, node 0 .*cycle"),
        (repack("sizes", lambda sizes: sizes + 1), "do not add up"),
        (repack("sizes", lambda sizes: [-1, sizes[:2].sum() + 1, *sizes[2:]]), "Tree 1 has no nod"),
        (repack("outputs", lambda outputs: outputs[1:]), "do not add up"),
        (repack("threshold", lambda cuts: cuts * np.nan), "not a number"),
        (repack("value", lambda values: values + np.inf), "not finite"),
        (lambda saved: saved["trees"]["left"].update(base64="!!!!"), "base64"),
        (lambda saved: saved["trees"]["left"].update(base64=12), "got `int`"),
        (lambda saved: saved["trees"]["value"].update(base64="AAAA"), "multiple of"),
    ],
)
def test_damage_to_packed_arrays_is_named(path, edit, message):
    assert_refused(path, edit, message)


def assert_refused(path, edit, message):
    treegen.save(random_model("mean forest"), path)
    saved = json.loads(path.read_text())
    edit(saved)
    path.write_text(json.dumps(saved))
    with pytest.raises(treegen.ModelError, match=f"model.json: .*{message}"):
        treegen.load(path)


@pytest.mark.usefixtures("either_layout")
def test_fuzzed_files_load_and_run_or_are_refused(path):
    treegen.save(random_model("forest with cutoff", 1, EVERY_KIND_OF_INPUT, depth=2), path)
    original, rng, n_refused = path.read_bytes(), random.Random(0), 0
    junk = [b"", b"-1", b"0", b"7", b"1e999", b"99999999999", b"null", b"[]", b"{}", b'"', b"\xff"]
    for _ in range(1500):
        at = rng.randrange(len(original))
        path.write_bytes(
            original[:at] + rng.choice(junk) + original[at + rng.choice([1, 2, 9999]) :]
        )
        try:
            model = treegen.load(path)
        except treegen.TreegenError:
            n_refused += 1
        else:
            assert len(batch.predict(model, random_rows(model, 3))) == 3
    assert 500 < n_refused < 1500


def test_a_failed_save_leaves_the_old_file(path):
    path.write_text("precious")
    with pytest.raises(treegen.ModelError):
        treegen.save(replace(random_model(), label="\ud800"), path)
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [
        ("model.json", "precious")
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_saving_keeps_a_link_and_the_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    treegen.save(random_model(), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert treegen.load(path).n_leaves > 1


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_saving_keeps_the_owner_and_the_group(path):
    path.touch()
    os.chown(path, 1234, 5678)
    treegen.save(random_model(), path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
@pytest.mark.parametrize(("before", "after"), [(0o640, 0o600), (0o664, 0o644)])
def test_a_group_that_cannot_be_kept_passes_on_no_rights(before, after, path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path.touch()
    path.chmod(before)
    os.chown(path, -1, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    treegen.save(random_model(), path)
    assert path.stat().st_mode & 0o777 == after


def give_access_list(path, kind):
    # As Linux stores one: the owner writes, user 1234 reads, and the group has no rights.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", access)
    except (AttributeError, OSError):
        pytest.skip("needs a file system with access lists")
    return access


def test_saving_keeps_an_access_list_but_not_the_time(path):
    path.touch()
    access = give_access_list(path, "access")
    os.utime(path, (1, 1))
    treegen.save(random_model(), path)
    assert os.getxattr(path, "system.posix_acl_access") == access
    assert path.stat().st_mtime > 1


def test_a_replaced_file_inherits_no_access_list_from_its_folder(path):
    path.touch()
    give_access_list(path.parent, "default")
    treegen.save(random_model(), path)
    assert "system.posix_acl_access" not in os.listxattr(path)
