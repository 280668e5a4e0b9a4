"""The puzzles: how they are built, what is frozen, and what their sealed form gives away."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import isicbench
from helpers import cli, control_texts, values
from isicbench import InputError, load_task
from isicbench.reports.papers import stored_controls, stored_entry
from isicbench.tasks import all_tasks
from isicbench.tasks.isic.puzzles.builder import Puzzle, build_puzzles
from isicbench.tasks.isic.puzzles.controls import names_only
from isicbench.tasks.isic.puzzles.evidence import from_agreement, from_labels
from isicbench.tasks.isic.puzzles.split import PuzzleSplit


def check_pairs(split):
    for item, puzzle in split.puzzles.items():
        other = split.puzzles[split.partner[item]]
        assert (other.target, split.partner[split.partner[item]]) == (puzzle.target, item)
        assert other.issue != puzzle.issue
        assert len(puzzle.cell) == len(puzzle.distractors) == len({*puzzle.cell, *puzzle.distractors}) / 2


def separating(puzzle, labels):
    """The properties that the whole cell has and no distractor."""
    cell, distractors = (
        [{(issue, value) for issue, own in labels[image].items() for value in own} for image in side]
        for side in (puzzle.cell, puzzle.distractors)
    )
    return set.intersection(*cell) - set.union(*distractors)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(2, 5), st.integers(2, 40))
def test_exactly_the_answer_sets_a_cell_apart_in_any_table(seed, side, count):
    draw = random.Random(seed)
    issues = {f"issue{number}": "abcd"[: draw.randint(2, 4)] for number in range(draw.randint(3, 5))}
    labels = {
        f"{image}.png": {issue: draw.sample(own, draw.choice([1, 1, 2])) for issue, own in issues.items()}
        for image in range(60)
    }
    evidence = from_labels(labels)
    puzzles = build_puzzles(evidence, evidence.properties, count, side, "test")
    assert 0 < len(puzzles) <= count
    assert all(separating(puzzle, labels) == {puzzle.answer} for puzzle in puzzles)
    assert all(one.target == other.target for one, other in zip(puzzles[::2], puzzles[1::2], strict=True))
    assert puzzles == build_puzzles(
        from_labels(dict(reversed(labels.items()))), evidence.properties, count, side, "test"
    )


def test_a_noisy_label_counts_only_where_the_species_and_a_caption_agree():
    crowns = {"a/1": "red", "a/2": "red", "a/3": "red", "a/4": "blue", "b/1": "blue", "b/2": "blue", "b/3": "blue"}
    labels = {image: {"crown": [color]} for image, color in crowns.items()}
    claimed = {**labels, "a/3": {}, "b/3": {"crown": ["red"]}}
    evidence = from_agreement(sorted(labels), labels, claimed, {image: image[0] for image in labels})
    red = evidence.properties.index(("crown", "red"))
    assert evidence.has[:, red].tolist() == [True, True, False, False, False, False, False]
    assert evidence.lacks[:, red].tolist() == [False, False, False, False, True, True, False]


def test_the_built_in_puzzles_have_one_answer_each_and_need_no_download():
    task = load_task("isic-puzzles-mini")
    for split in map(task.split, ("train", "val", "test")):
        check_pairs(split)
        assert all(separating(puzzle, split.labels) == {puzzle.answer} for puzzle in split.puzzles.values())
        assert {image.partition("/")[0] for image in split.images} == {split.name}


@pytest.mark.slow
def test_train_has_as_many_puzzles_as_were_asked_for(shapes_drawn, home):
    (home / "data" / "shapes-1").unlink()  # the setting is stored there
    before = load_task("isic-puzzles-mini").checkpoint_name
    assert "train: 50 items" in cli("data", "prepare", "isic-puzzles-mini", "--set", "train_puzzles=50").stdout
    task = load_task("isic-puzzles-mini")
    assert (len(task.split("train").ids), len(task.split().ids)) == (50, 120)
    assert task.checkpoint_name != before
    assert "train_puzzles" in cli("data", "prepare", "isic-puzzles-mini", "--set", "puzzles=50", status=2).stderr


def test_the_bird_puzzles_are_balanced_pairs_that_the_labels_bear_out(real_data):
    task = load_task("isic-puzzles")
    assert next(one for one in all_tasks() if one.kind == task.kind).name == task.name
    for split in map(task.split, ("train", "val", "test")):
        check_pairs(split)
        assert set(split.images) <= set(task.source.split(split.name).labels)
        for puzzle in split.puzzles.values():
            has = [puzzle.value in split.true_values(image, puzzle.issue) for image in puzzle.cell + puzzle.distractors]
            assert has == [True] * 5 + [False] * 5
            assert len(set(map(task.species, puzzle.cell))) >= 3
    answers = Counter(puzzle.answer for puzzle in split.puzzles.values())
    assert max(answers.values()) < 0.06 * answers.total()
    assert {"yellow", "red", "blue"} <= {value for _, value in answers}
    sizes = {name: len(items) for name, items in split.subsets.items()}
    assert sizes.pop("easy") + sizes.pop("hard") == sum(sizes.values()) == answers.total()


def test_no_control_solves_the_bird_puzzles_and_the_listener_does():
    solved = {name: result.scores["solved"].value for name, result in stored_controls("isic-puzzles").items()}
    assert solved.pop("oracle") == 100
    assert len(solved) == 5
    assert max(solved.values()) <= 12
    assert stored_entry("isic-puzzles", "test", "s1_c_listener_value").scores["solved"].value >= 65


def test_the_control_without_pixels_finds_a_leak_where_there_is_one():
    task = load_task("isic-puzzles-mini")
    split, leaking = task.split(), []
    answers = sorted({puzzle.answer for puzzle in split.puzzles.values()})
    for puzzle in split.puzzles.values():  # the size of the cell and the number of distractors tell the answer
        size = 2 + answers.index(puzzle.answer)
        cell, distractors = (puzzle.target, *split.images[:size]), tuple(split.images[-size:])
        leaking.append(Puzzle(*puzzle.answer, puzzle.lead, cell, distractors))

    def share_solved(one):
        return sum(text == one.model_answer(item) for item, text in names_only(one).items()) / len(one.ids)

    assert (
        share_solved(split)
        < 0.2
        < 0.3
        < share_solved(PuzzleSplit(task, "test", leaking, split.labels, task.asked_issues, {}))
    )


def test_sealed_puzzles_share_no_name_but_their_targets_and_have_one_size(shapes_drawn):
    cli("data", "export", "isic-puzzles-mini", "--sealed", "--uses", "image,value-partition", "--out", "in.jsonl")
    rows = list(map(json.loads, Path("in.jsonl").read_text().splitlines()))
    assert [row["id"] for row in rows] == sorted(row["id"] for row in rows)
    assert {(*row, *map(len, row["value"].values())) for row in rows} == {("id", "image", "value", 5, 5)}
    names = Counter(name for row in rows for side in row["value"].values() for name in side)
    assert {name: count for name, count in names.items() if count > 1} == {row["image"]: 2 for row in rows}
    assert isicbench.validate({row["id"]: "red" for row in rows}).split.task.name == "isic-puzzles-mini"


def test_a_run_gives_a_system_no_file_name_twice(shapes_drawn):
    from isicbench.tasks.sealing import seal_items

    split = load_task("isic-puzzles-mini").split()
    sealed = seal_items(split, split.items(["value-partition"])).values()
    parts = Counter(part for item in sealed for picture in item.pictures() for part in picture.path.stem.split("."))
    assert set(parts.values()) == {1}
    assert len({item.value.key for item in sealed}) == len(split.ids)


def test_the_plain_export_names_no_issue():
    cli("data", "export", "isic-puzzles-mini", "--out", "in.jsonl")
    assert not any(issue in Path("in.jsonl").read_text() for issue in load_task("isic-puzzles-mini").values)


def test_a_table_task_makes_puzzles_and_follows_its_tables():
    cli("new-task", "mine")
    with Path("mine/task.toml").open("a") as file:
        file.write("\n[puzzles]\nside = 3\ntest = 20\n")
    assert "of the 200 puzzles asked for" in cli("data", "prepare", "mine", "--pin").stderr
    split = load_task("mine").split()
    check_pairs(split)
    assert len(split.ids) == 20
    assert all(separating(puzzle, split.labels) == {puzzle.answer} for puzzle in split.puzzles.values())
    cli("control", "oracle", "--task", "mine", "--out", "submissions/right.jsonl", "--no-score")
    texts = isicbench.validate("submissions/right.jsonl", "mine").texts
    assert values(isicbench.score(texts, "mine"))["pairs_solved"] == 100

    rows = list(csv.reader(Path("mine/test.csv").read_text().splitlines()))
    Path("mine/test.csv").write_text("\n".join(",".join(row) for row in rows if row[0] != split.images[0]))
    with pytest.raises(InputError, match="pinned"):
        load_task("mine").split()


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [("isic", "side = 20", "No puzzle can be built"), ("isic", "size = 3", "size"), ("explanation", "", "only a task")],
)
@pytest.mark.slow
def test_puzzles_that_cannot_be_built_are_refused(kind, table, cause):
    cli("new-task", "mine", "--kind", kind)
    with Path("mine/task.toml").open("a") as file:
        file.write(f"\n[puzzles]\n{table}\n")
    assert cause in cli("data", "prepare", "mine", "--metrics", "none", status=2).stderr


@pytest.mark.slow
def test_the_listener_needs_its_own_partition_and_shares_its_sources_weights(shapes_drawn):
    whole = isicbench.run("s1_c_listener_value", "isic-puzzles-mini", seed=1).result
    assert whole.scores["solved"].value > 95
    for control in ("no_partition", "wrong_partition"):
        assert values(isicbench.score(control_texts("isic-puzzles-mini", control)))["pairs_solved"] < 10
    assert not list(Path("home").glob("checkpoints/*/*.safetensors"))
