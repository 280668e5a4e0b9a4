"""What the cells of a user's tables mean, and what its trained weights depend on."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import isicbench
from helpers import ROOT, cli, values
from isicbench import InputError, load_task
from isicbench.support import files

CASES = ROOT / "tests" / "cases" / "tasks"


def task_of(kind="isic", more="", **tables):
    for name, rows in tables.items():
        with Path(f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    splits = "".join(f'{name} = "{name}.csv"\n' for name in tables if name != "captions")
    captions = 'captions = "captions.csv"' if "captions" in tables else ""
    Path("task.toml").write_text(f'kind = "{kind}"\nname = "mine"\n{captions}\n[splits]\n{splits}{more}')
    return load_task(Path())


def labelled(test, train, issue="striped", more=""):
    tables = {
        name: [
            ("image", "issue", "value"),
            *((f"{name}{number}.png", issue, cell) for number, cell in enumerate(cells)),
        ]
        for name, cells in {"test": test, "train": train}.items()
    }
    return task_of(more=more, **tables)


def test_one_missing_label_in_train_leaves_a_yes_no_issue_as_it_is():
    assert values(isicbench.score(CASES / "shp.jsonl", CASES / "one-na"))["accuracy"] == 100


@pytest.mark.parametrize("mark", ["", "N/A", "#N/A", "nan", "NULL", "<NA>", "NA", "None", "unknown", "?", "-", "[]"])
def test_a_missing_answer_makes_no_item(mark):
    task = labelled(["yes", "no", mark], ["yes", mark])
    assert task.values == {"striped": ["no", "yes"]}
    assert (len(task.split().ids), len(task.split("train").ids)) == (2, 1)


@pytest.mark.parametrize(
    ("test", "train", "spelt"),
    [
        (["yes", "no"], ["TRUE", "FALSE"], ["yes", "no"]),
        (["False", "True"], ["1.0", "0.0"], ["True", "False"]),
        (["1", "0"], ["1.0", "0.0", "Y", "N"], ["1", "0"]),
        (["1", "-1"], ["yes", "no"], ["1", "-1"]),
        (["Yes", "FALSE"], ["y"], ["Yes", "no"]),
        (["T", "F"], ["T"], ["yes", "no"]),
        (["Yes.", "No."], ["yes"], ["yes", "no"]),
    ],
)
def test_the_spellings_of_yes_are_one_and_the_test_tables_stand(test, train, spelt):
    task = labelled(test, train)
    assert task.values == {"striped": sorted(spelt)}
    assert task.language.claims("it has stripes") == {"striped": {spelt[0]}}
    assert task.split().digest == labelled(test, test).split().digest


@pytest.mark.parametrize(
    ("issue", "cells", "expected"),
    [
        ("pattern", ["none", "unknown", "dots", "N/A", ""], ["dots", "none", "unknown"]),
        ("number of eggs", ["0", "1", "none", "1.0"], ["0", "1", "none"]),
        ("floors", ["2", "2.0", "1", "0", "2.5"], ["0", "1", "2", "2.5"]),
        ("color", ["light blue", "Light_blue", "light-blue.", "red"], ["light blue", "red"]),
        ("group", ["A", "A-", "A+", "+", "-"], ["+", "-", "A", "A+", "A-"]),
        ("sex", ["F", "M"], ["F", "M"]),
        ("color", ["['red', 'blue']", "red"], ["blue", "red"]),
        ("age", ["[0, 5]", "(5, 10]"], ["(5, 10]", "[0, 5]"]),
    ],
)
def test_the_values_of_other_issues(issue, cells, expected):
    assert labelled(cells, cells, issue).values == {issue: expected}


@pytest.mark.parametrize(
    ("cells", "doubtful"), [(["yes", "no"], "maybe"), (["EU", "AS"], "NA"), (["red", "blue"], "?")]
)
def test_a_doubtful_value_is_refused_until_the_task_declares_it(cells, doubtful):
    with pytest.raises(InputError, match=r"train.csv:2: .* under \[words\]"):
        labelled(cells, [doubtful]).split()
    task = labelled(cells, [doubtful], more=f'[words]\n"{doubtful}" = []')
    assert task.values == {"striped": sorted([*cells, doubtful])}
    assert not task.language.attributes


def test_the_spellings_of_an_issue_are_one():
    issues = ["wing color", "Wing_Color", "wing color.", "ｗｉｎｇ color"]
    task = task_of(test=[("image", "issue", "value"), *((f"{n}.png", issue, "red") for n, issue in enumerate(issues))])
    assert task.values == {"wing color": ["red"]}


def test_both_yes_and_no_for_an_item_are_refused():
    task = task_of(test=[("image", "issue", "value"), ("a.png", "striped", "yes"), ("a.png", "striped", "FALSE")])
    with pytest.raises(InputError, match=r"test.csv:3: .* both yes and no"):
        task.split()


def test_columns_under_the_other_accepted_names_are_ignored_beside_the_usual_ones():
    task = task_of(
        test=[("image", "question", "issue", "answer", "value"), ("a.png", "Which?", "color", "It is red", "red")],
        captions=[("image", "text", "caption"), ("a.png", "STOP", '["a sign", "a red sign"]'), ("a.png", "", "nan")],
    )
    assert (task.values, task.split().references("a.png")) == ({"color": ["red"]}, ["a sign", "a red sign"])


def test_an_extra_column_is_no_reference_and_a_list_is_several():
    cli("new-task", "clean", "--kind", "explanation")
    extra, clean = (
        values(isicbench.score(CASES / "exp.jsonl", task, metrics="bleu4"))
        for task in (CASES / "explanation-column", "clean")
    )
    assert extra == clean == {"bleu4": pytest.approx(4.81, abs=0.005)}
    split = load_task(CASES / "list-references").split()
    assert {split.references(item)[1:] for item in split.ids} == {("another wording of the irony here",)}


def references(**cells):
    rows = [("image", "caption", *cells), ("a.png", "so fun", *cells.values())]
    return task_of("explanation", test=rows).split().references("a.png")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("""["it's dull", 'a, b']""", ("it's dull", "a, b")),
        ('["dull \\ud83d\\ude00", null]', ("dull 😀",)),
        ("['dull'\n 'no fun']", ("dull", "no fun")),
        ("('dull', 'no fun')", ("dull", "no fun")),
        ("['dull', nan, '']", ("dull",)),
        ("[sarcasm] it is dull [really]", ("[sarcasm] it is dull [really]",)),
        ('("fun") is dull', ('("fun") is dull',)),
    ],
)
def test_a_cell_of_references(cell, expected):
    assert references(reference=cell, reference2="N/A", reference3="None") == expected


@pytest.mark.parametrize("cell", ["['dull', 'no f...", "[{'text': 'dull'}]", "[['dull']]", "[]", "nan"])
def test_a_cell_with_no_reading_is_refused(cell):
    with pytest.raises(InputError, match=r"test.csv:2"):
        references(reference=cell)


def test_explanations_serve_where_no_column_is_named_reference():
    assert references(explanation="dull", reference2="no fun") == ("dull", "no fun")


def bitmaps():
    for name in ("a", "b"):
        Image.new("RGB", (8, 8), "red").save(f"{name}.bmp")
    head = ("image", "issue", "value")
    captions = [("image", "caption"), *((f"{name}.bmp", f"text {number}") for name in "ab" for number in range(6))]
    task_of(train=[head, ("a.bmp", "color", "red")], test=[head, ("b.bmp", "color", "red")], captions=captions)


def weights_folder(folder=Path()):
    return load_task(folder).checkpoint_name


def invert(path):
    before = path.stat()
    ImageOps.invert(Image.open(path)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_weights_go_by_the_content_of_the_training_images_and_captions():
    bitmaps()
    first = weights_folder()
    invert(Path("b.bmp"))
    shutil.copytree(".", "moved", ignore=shutil.ignore_patterns("home", "moved"))
    assert weights_folder() == weights_folder(Path("moved")) == first
    invert(Path("a.bmp"))
    assert weights_folder() != first
    invert(Path("a.bmp"))
    assert weights_folder() == first
    Path("captions.csv").write_text(Path("captions.csv").read_text().replace("text 5", "other"))
    assert weights_folder() != first


def test_weights_that_went_by_sizes_are_pointed_to_and_not_used(home, capsys):
    bitmaps()
    (earlier := home / "checkpoints" / "mine.v1.1b653e3a").mkdir(parents=True)
    name = weights_folder()
    assert f"rename that folder to {name}" in capsys.readouterr().err
    earlier.rename(earlier.with_name(name))
    assert (weights_folder(), capsys.readouterr().err) == (name, "")


@pytest.mark.parametrize("edited", [False, True])
def test_weights_that_went_by_sizes_are_taken_over_for_unchanged_compressed_images(home, edited):
    cli("new-task", "starter")
    splits = [load_task("starter").split(name) for name in ("train", "val")]
    gold = [[split.digest, *map(split.references, split.listing())] for split in splits]
    sizes = [one.path.stat().st_size for split in splits for one in split.pictures()]
    (earlier := home / "checkpoints" / f"starter.v1.{files.digest([gold, sizes])[:8]}").mkdir(parents=True)
    (earlier / "weights").touch()
    if edited:
        os.utime("starter/images/train-00.png", (2**32, 2**32))
    assert (earlier.with_name(weights_folder(Path("starter"))) / "weights").exists() != edited
