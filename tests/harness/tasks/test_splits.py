import json
from collections import Counter
from dataclasses import fields

import numpy as np
import pytest

from helpers import cli
from isicbench import load_task

ALL_INPUTS = ["image", "mention-partition", "value-partition", "issue-name"]


def name_of(picture):
    return "/".join(picture.path.parts[-2:])


def check_value_pools(split):
    for item in split.items(ALL_INPUTS):
        value = split.picked_value(name_of(item.image), item.issue)
        assert all(value in split.true_values(name_of(other), item.issue) for other in item.value.cell)
        others = [split.true_values(name_of(other), item.issue) for other in item.value.distractors]
        assert all(true and value not in true for true in others)
        assert 1 <= len(item.value.cell) <= 40
        assert len(item.value.distractors) == 40


@pytest.mark.parametrize(
    ("task", "sizes", "units", "items"),
    [
        ("isic-cub", (4000, 1994, 5794), 5741, 38555),
        ("isic-cub50", (995, 505, 1389), 1378, 8772),
        ("muse", (2983, 175, 352), 352, 352),
    ],
)
def test_real_splits_have_the_published_sizes(real_data, task, sizes, units, items):
    splits = [load_task(task).split(name) for name in ("train", "val", "test")]
    assert tuple(len(split.listing()) for split in splits) == sizes
    assert (len(splits[2].units), len(splits[2].ids)) == (units, items)


def test_muse_keeps_the_authors_subsets_and_ids(real_data):
    split = load_task("muse").split()
    ocr, non_ocr = split.subsets["ocr"], split.subsets["non_ocr"]
    assert (len(ocr), len(non_ocr), len(ocr & non_ocr)) == (204, 164, 16)
    assert sum("_" in post for post in split.ids) == 48


@pytest.mark.parametrize(("name", "size"), [("val", 77), ("test", 176)])
def test_needs_image_is_part_of_its_split_and_not_of_its_digest(real_data, name, size):
    split = load_task("muse").split(name)
    assert len(split.subsets["needs_image"] & {*split.ids}) == len(split.subsets["needs_image"]) == size
    assert "needs_image" not in split.frozen_content()["subsets"]


def test_cub_pools_follow_their_partitions(real_data):
    split = load_task("isic-cub50").split()
    check_value_pools(split)
    pools = {(item.issue, item.mention) for item in split.items(ALL_INPUTS)}
    assert set(Counter(issue for issue, _ in pools).values()) == {4}
    for issue, pool in pools:
        assert [issue in split.issues[name_of(picture)] for picture in pool.cell] == [True] * 40
        assert [issue in split.issues[name_of(picture)] for picture in pool.distractors] == [False] * 40


@pytest.mark.slow
def test_shapes_pools_captions_and_pixels_fit_the_labels():
    task = load_task("isic-shapes")
    split = task.split()
    assert len(split.ids) == 1600
    check_value_pools(split)
    task.image_files.require(split.pictures())
    areas = {"small": [], "large": []}
    for image, labels in split.labels.items():
        for claims in map(task.language.claims, split.captions(image)):
            assert len(claims) in (1, 2)
            assert all(set(labels[issue]) == claimed for issue, claimed in claims.items())
        pixels = np.array(task.picture(image).open()).reshape(-1, 3)
        assert len(np.unique(pixels, axis=0)) == (3 if labels["pattern"] == ["striped"] else 2)
        areas[labels["size"][0]].append((pixels != 245).any(1).sum())
    assert min(areas["large"]) > max(areas["small"])


def test_a_system_gets_only_the_inputs_that_it_declares():
    item = load_task("isic-shapes").split().items(["image"])[0]
    assert (item.issue, item.mention, item.value) == (None, None, None)
    post = load_task("muse-mini").split().items(["caption"])[0]
    assert [field.name for field in fields(post)] == ["id", "image", "caption", "prompt"]
    assert (post.image, post.prompt) == (None, "")


@pytest.mark.slow
def test_an_export_has_the_inputs_and_no_gold(tmp_path):
    cli("data", "export", "isic-shapes", "--split", "val", "--out", "shapes.jsonl")
    cli("data", "export", "muse-mini", "--out", "posts.jsonl")
    shape, post = (json.loads((tmp_path / name).read_text().split("\n")[0]) for name in ("shapes.jsonl", "posts.jsonl"))
    assert list(shape) == ["id", "image", "issue", "value"]
    assert shape["value"]["cell"].count(shape["image"]) == 1
    assert list(post) == ["id", "caption", "image"]
    assert (load_task("muse-mini").image_files.path / post["image"]).exists()


@pytest.mark.parametrize(
    ("uses", "track"),
    [
        (["image"], "mention"),
        (["image", "mention-partition"], "mention"),
        (["image", "mention-partition", "value-partition"], "value"),
        (["image", "value-partition", "issue-name"], "named"),
        (["image", "species"], "named"),
        ([], "named"),
        (None, "named"),
    ],
)
def test_the_track_follows_the_declared_inputs(uses, track):
    assert load_task("isic-cub").track(uses) == track
