"""Preparing CUB, on a made-up copy with four images."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import isicbench
from helpers import cli, control_texts, git, zipped
from isicbench import InputError, MissingResource, load_task
from isicbench.data import catalogue
from isicbench.data.catalogue import SplitPins, task_specs
from isicbench.data.finder import finding
from isicbench.support import files
from isicbench.tasks.isic import cub_files
from isicbench.tasks.isic.split import IsicSplit

IMAGES = [f"001.Wren/Wren_{number}.jpg" for number in range(4)]
SPLITS = {"train": IMAGES[:1], "val": IMAGES[1:2], "test": IMAGES[2:]}
LABELS = "CUB_200_2011/attributes/image_attribute_labels.txt"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """An unpacked copy, with isic-cub50's pins set to fit it."""
    folder = tmp_path / "my data"
    texts = {
        "attributes.txt": "1 has_wing_color::red\n2 has_wing_color::blue\n3 has_size::small\n",
        "CUB_200_2011/images.txt": "".join(f"{n} {name}\n" for n, name in enumerate(IMAGES, 1)),
        LABELS: "".join(f"{n} {a} {int((n + a) % 2 == 0)} 3 1.5\n" for n in range(1, 5) for a in range(1, 4)),
        "issue_vocab.json": '["has_wing_color"]',
        "mat_idx_to_imgid.json": json.dumps(IMAGES),
        **{catalogue.source(f"cub-{split}").file: "\n".join(names) for split, names in SPLITS.items()},
        **{f"text_c10/{name[:-4]}.txt": f"a \ufffd red wing {name[-5]}\n" * 5 for name in IMAGES},
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    np.savez(folder / "strict_cap_issue_matrix.npz", data=np.ones((4, 1)))
    (folder / "CUB_200_2011/images/001.Wren").mkdir(parents=True)
    for name in IMAGES:
        Image.new("RGB", (8, 8), "red").save(folder / "CUB_200_2011/images" / name)

    task = load_task("isic-cub50")
    with finding(folder, tmp_path / "scratch") as finder:
        data = cub_files.read_labels(finder)
    pins = {split: SplitPins(len(names), files.digest(names)) for split, names in SPLITS.items()}
    pins["test"] = replace(pins["test"], items=2, digest=task._split_of(data, "test").digest)
    specs = task_specs() | {"isic-cub50": replace(task.spec, splits=pins)}
    monkeypatch.setattr("isicbench.tasks.task_specs", lambda: specs)
    return folder


def prepare(folder, status=0):
    return cli("data", "prepare", "isic-cub50", "--from", folder, status=status)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def pack_parts(folder):
    shutil.move(folder / "attributes.txt", folder / "CUB_200_2011")
    shutil.make_archive(folder / "CUB_200_2011", "gztar", folder, "CUB_200_2011")
    shutil.make_archive(folder / "birds", "zip", folder, "text_c10")
    shutil.rmtree(folder / "CUB_200_2011")
    shutil.rmtree(folder / "text_c10")


def nest_captions(folder):
    """As upstream's birds.zip has them."""
    texts = {f"text/{path.parent.name}/{path.name}": path.read_bytes() for path in folder.glob("text_c10/*/*")}
    members = {"birds/text.zip": zipped(texts), "birds/train/filenames.pickle": b"no pickle"}
    (folder / "birds.zip").write_bytes(zipped(members | {"__MACOSX/birds/._text.zip": b"no archive"}))
    shutil.rmtree(folder / "text_c10")


def nest_everything(folder):
    nest_captions(folder)
    return shutil.make_archive(folder, "gztar", folder)


def pack_as_github_does(folder):
    """With a broken archive that is of no use."""
    lists = [path for path in folder.glob("*.*") if path.name != "attributes.txt"]
    (folder / "repository-main.zip").write_bytes(zipped({f"main/{path.name}": path.read_bytes() for path in lists}))
    for path in lists:
        path.unlink()
    (folder / "old.zip").write_bytes(b"PK")
    return nest_everything(folder)


def save_as_on_windows(folder):
    for path in [*folder.rglob("*.txt"), *folder.rglob("*.json")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: None,
        pack_parts,
        nest_captions,
        nest_everything,
        pack_as_github_does,
        save_as_on_windows,
        lambda folder: shutil.make_archive(folder, "zip", folder),
        lambda folder: edit(folder / LABELS, "3 1 1 3 1.5", "3 1 1 1 0  1.509"),
        lambda folder: (folder / "CUB_200_2011/images/001.Wren/Thumbs.jpg").write_text("stray") and None,
    ],
    ids=[
        "unpacked",
        "packed",
        "nested",
        "nested twice",
        "repository",
        "windows",
        "one archive",
        "six fields",
        "stray file",
    ],
)
def test_every_usual_copy_gives_the_pinned_split(copy, change):
    origin = change(copy) or copy
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    assert "ready to score and to run" in prepare(origin).stdout
    split = load_task("isic-cub50").split("test")
    assert split.labels == {IMAGES[2]: {"has_wing_color": ["red"]}, IMAGES[3]: {"has_wing_color": ["blue"]}}
    assert split.captions(IMAGES[2])[0] == "a \ufffd red wing 2"
    assert {path: path.stat().st_mtime_ns for path in copy.rglob("*")} == before


def test_git_ignores_the_data_in_a_cache_inside_a_repository(copy, home):
    git("init", "--quiet", home)
    prepare(copy)
    assert "data/" not in git("-C", home, "add", "--all", "--dry-run")


def test_the_mirror_is_searched_like_from(copy, monkeypatch):
    monkeypatch.setenv("ISICBENCH_MIRROR", str(copy))
    cli("data", "prepare", "isic-cub50")
    assert load_task("isic-cub50").can_run()


def test_other_labels_are_refused_and_replace_nothing(copy):
    prepare(copy)
    edit(copy / LABELS, "3 2 0", "3 2 1")
    assert "not the pinned" in prepare(copy, status=2).stderr
    assert load_task("isic-cub50").split("test").true_values(IMAGES[2], "has_wing_color") == ["red"]


def test_other_labels_from_the_official_archive_are_signed_with_their_own_digest(copy, monkeypatch):
    edit(copy / LABELS, "3 2 0", "3 2 1")
    pack_parts(copy)
    checksum = files.file_digest(copy / "CUB_200_2011.tar.gz")
    monkeypatch.setattr(cub_files, "source", lambda name: replace(catalogue.source(name), sha256=checksum))
    assert "official archive" in prepare(copy).stderr
    task = load_task("isic-cub50")
    result = isicbench.score(control_texts("isic-cub50", "oracle"), "isic-cub50")
    assert task.split().digest[:12] in result.signature
    assert task.split().digest != task.spec.splits["test"].digest


def test_a_digest_is_cached_but_the_regression_gate_draws_the_pools_again(copy, monkeypatch):
    prepare(copy)
    monkeypatch.setattr(IsicSplit, "frozen_content", lambda self: "other pools")
    task = load_task("isic-cub50")
    assert task.split().digest == task.spec.splits["test"].digest
    assert "not the pinned" in cli("check", "--task", "isic-cub50", status=1).stdout


def test_a_task_that_was_read_before_sees_what_is_prepared_later(copy):
    shutil.move(copy / "text_c10", "captions")
    task = load_task("isic-cub50")
    task.prepare(copy)
    assert not task.has_captions()
    shutil.move("captions", copy / "text_c10")
    task.prepare(copy)
    assert len(task.split().references(IMAGES[2])) == 5


def test_a_changed_list_is_refused(copy):
    edit(copy / "val.txt", IMAGES[1], IMAGES[0])
    assert "val split" in prepare(copy, status=2).stderr
    assert not load_task("isic-cub50").can_score()


def test_a_bad_label_line_is_named(copy):
    edit(copy / LABELS, "1 3 1 3", "1 3 yes 3")
    assert "image_attribute_labels.txt:3:" in prepare(copy, status=2).stderr


def test_an_archive_cut_short_is_refused(copy):
    pack_parts(copy)
    archive = copy / "CUB_200_2011.tar.gz"
    archive.write_bytes(archive.read_bytes()[:400])
    assert "cut short" in prepare(copy, status=2).stderr


def test_a_corrupt_image_is_named(copy):
    image = copy / "CUB_200_2011/images" / IMAGES[2]
    image.write_bytes(image.read_bytes()[:200])
    assert IMAGES[2] in prepare(copy, status=2).stderr
    assert not load_task("isic-cub50").can_run()


def test_without_an_image_it_scores_but_does_not_run(copy):
    (copy / "CUB_200_2011/images" / IMAGES[2]).unlink()
    assert IMAGES[2] in prepare(copy).stderr
    assert isicbench.score(control_texts("isic-cub50", "oracle")).scores["accuracy"].value == 100
    with pytest.raises(MissingResource, match=IMAGES[2]):
        isicbench.run("s0", "isic-cub50")


def test_without_captions_only_cider_is_left_out_and_says_so(copy):
    shutil.rmtree(copy / "text_c10")
    assert "no CIDEr" in prepare(copy).stderr
    texts = control_texts("isic-cub50", "oracle")
    result = isicbench.score(texts)
    assert list(result.left_out) == ["cider"]
    assert "resolution" in result.scores
    with pytest.raises(MissingResource, match="captions"):
        isicbench.score(texts, metrics="cider")


def test_unprepared_data_and_a_wrong_folder_name_the_next_step():
    assert "isicbench data prepare isic-cub" in cli("data", "export", "isic-cub", "--out", "x", status=3).stderr
    with pytest.raises(InputError, match="does not exist"):
        load_task("isic-cub").prepare(Path("nowhere"))
