"""`solved`, and which ISIC entries are ranked."""

import pytest

import isicbench
from helpers import control_texts, values, write_jsonl
from isicbench import MissingResource, load_task

WORDINGS = {
    "contrast": "Unlike the others, which have {wrong}, this one has {right}.",
    "whereas": "The target has {right}, whereas the birds in Group B have {wrong}.",
    "table": "| Feature | Target | Others |\n|---|---|---|\n| {issue} | {value} | {other} |",
    "list": "**Target:**\n- {right}\n\n**Distractors:**\n- {wrong}",
    "hidden reasoning": "<think>Perhaps {wrong}?</think>It has {right}.",
    "reasoning": "At first I saw {wrong}. Group A also has {wrong}, but so does B.\n\n**Final answer:** {right}",
    "echo": "The property that is true of every image in Group A and none in Group B is {right}.",
    "issue first": "The property is {issue}, which for the target is {value}.",
    "labels": "Property: {issue}\nValue: {value}",
    "json": '{{"feature": "{issue}", "group_a": "{value}", "group_b": "{other}"}}',
}


def reworded(task, wording):
    def said(issue, value):
        return task.describe({issue: [value]}).removeprefix("this bird has ").removeprefix("this is ")

    texts = {}
    for item, puzzle in task.split().puzzles.items():
        other = next(value for value in task.values[puzzle.issue] if value != puzzle.value)
        spelt = {"value": puzzle.value.replace("_", " "), "other": other.replace("_", " ")}
        phrases = {"right": said(*puzzle.answer), "wrong": said(puzzle.issue, other)}
        texts[item] = WORDINGS[wording].format(issue=task.issue_title(puzzle.issue), **spelt, **phrases)
    return texts


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.slow
def test_the_oracle_solves_the_shapes_in_any_wording(wording):
    assert values(isicbench.score(reworded(load_task("isic-puzzles-mini"), wording)))["pairs_solved"] == 100


@pytest.mark.parametrize("wording", WORDINGS)
def test_the_oracle_solves_the_birds_in_any_wording(real_data, wording):
    assert values(isicbench.score(reworded(load_task("isic-puzzles"), wording)))["pairs_solved"] == 100


def test_credit_is_divided_among_claims_and_a_pair_needs_both():
    split = load_task("isic-puzzles-mini").split()
    first, second, third, fourth = split.ids[:4]
    both = f"{split.model_answer(first)}; {split.model_answer(second)}"
    texts = {first: both, second: both, third: split.model_answer(third), fourth: split.model_answer(third)}
    result = isicbench.score(texts, partial=True, metrics="puzzles")
    assert values(result) == {"solved": 50, "pairs_solved": 12.5, "answer_stated": 75, "claims_made": 1.5}
    scored = [(record["solved"], record["pairs_solved"]) for record in result.by_item()]
    assert scored == [(50, 25), (50, 25), (100, 0), (0, 0)]


def test_a_pair_that_is_not_whole_is_left_out_of_pairs_solved(capsys):
    texts = dict(list(control_texts("isic-puzzles-mini", "oracle").items())[:3])
    assert values(isicbench.score(texts, partial=True))["pairs_solved"] == 100
    assert "leaves out 1 of 3" in capsys.readouterr().err


@pytest.mark.slow
def test_a_subset_holds_single_puzzles_in_scores_comparisons_and_tables():
    split, right = load_task("isic-puzzles-mini").split(), control_texts("isic-puzzles-mini", "oracle")
    colors = {item: text if split.issue_of(item) == "color" else "" for item, text in right.items()}
    subsets = isicbench.score(colors).subsets
    assert [subsets[name].scores["solved"].value for name in ("color", "shape", "size")] == [100, 0, 0]
    assert subsets["color"].items == sum(map(bool, colors.values()))
    assert isicbench.score(right).subsets["color"].scores["pairs_solved"].value == 100
    for subset, gap in (("color", 0), ("shape", 100)):
        compared = isicbench.compare(right, colors, subset=subset)
        assert (compared.differences["solved"].value, compared.items) == (gap, subsets[subset].items)
    files = [write_jsonl(f"{name}.jsonl", texts) for name, texts in (("right", right), ("colors", colors))]
    table = isicbench.table(files, baseline="right", subsets="color,shape").to_json()
    row = next(row for row in table["rows"] if row["system"] == "colors")
    assert [row["figures"][subset]["solved"]["difference"] for subset in ("color", "shape")] == [0, -100]


def test_the_two_tails_and_a_blue_head_count_once(real_data):
    split = load_task("isic-puzzles").split()
    item = next(item for item, puzzle in split.puzzles.items() if puzzle.value == "blue")
    for text, credit in (("a blue crown and nape", 100), ("a blue nape", 100), ("a blue crown and a black tail", 50)):
        assert values(isicbench.score({item: text}, partial=True))["solved"] == credit


def test_only_puzzles_can_be_solved():
    with pytest.raises(MissingResource, match="isic-shapes has no puzzles"):
        isicbench.score(control_texts("isic-shapes", "oracle"), metrics="solved")


@pytest.mark.parametrize(
    ("task", "uses", "configuration", "objection"),
    [
        ("isic-puzzles", ["image", "value-partition"], {"pool_images": 5}, None),
        ("isic-puzzles", ["image", "value-partition"], {"pool_images": 2}, "saw 2 of the 5"),
        ("isic-puzzles", None, {}, None),
        ("isic-puzzles", ["image", "issue-name"], {}, "told the issue"),
        ("isic-cub50", ["image", "value-partition"], {}, "the value track is not ranked"),
        ("isic-cub50", ["image", "mention-partition"], {}, None),
        ("isic-cub50", ["image", "mention-partition"], {"pool_images": 40}, None),
        ("isic-cub50", ["image", "mention-partition"], {"pool_images": 4}, "saw 4 of the 40"),
        ("isic-cub50", ["image", "mention-partition"], {"pool_size": 3}, "saw 3 of the 40"),
        ("isic-cub50", ["image"], {"pool_size": 3}, None),
    ],
)
def test_which_entries_are_listed_without_a_rank(real_data, task, uses, configuration, objection):
    texts = dict.fromkeys(load_task(task).split().ids, "a red crown")
    file = write_jsonl("mine.jsonl", texts, task=task, uses=uses, run={"configuration": configuration})
    result = isicbench.score(file, metrics="alignment")
    assert result.rankable == (objection is None)
    assert (objection or "") in (result.unranked_because or "")
