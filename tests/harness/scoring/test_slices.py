import csv
import json
from collections import Counter
from pathlib import Path

import pytest

import isicbench
from helpers import EXAMPLE, cli, control_texts, partly_right, write_jsonl
from isicbench import load_task


@pytest.mark.slow
def test_a_slice_has_the_scores_of_its_items_alone_in_score_compare_and_table():
    first, second = partly_right(0.6), partly_right(0.3)
    result = isicbench.score(first, by="issue")
    assert {name: part.items for name, part in result.slices.items()} == dict.fromkeys(
        ["color", "pattern", "shape", "size"], 400
    )
    ours, theirs = ({item: text for item, text in own.items() if item.endswith("#size")} for own in (first, second))
    alone = isicbench.score(ours, partial=True).scores
    assert result.slices["size"].scores == {name: one for name, one in alone.items() if not name.startswith("coverage")}
    assert result.slices["size"].scores != result.slices["color"].scores

    paired = isicbench.compare(ours, theirs, partial=True, metrics="claims").differences
    assert isicbench.compare(first, second, by="issue", metrics="claims").slices["size"].differences == paired
    table = isicbench.table({"one": first, "other": second}, baseline="other", by="issue")
    figures = table.to_json()["slices"]["size"]["figures"]["one"]
    assert (figures["resolution"]["low"], figures["resolution"]["p"]) == (
        alone["resolution"].low,
        paired["resolution"].p,
    )
    assert "coverage_f1" not in figures
    for form in ("text", "markdown", "latex", "csv"):
        assert "issue=size" in table.render(form)
    table.plot("slices.png")


@pytest.mark.slow
def test_the_command_prints_counts_and_intervals_and_its_json_loads():
    file = write_jsonl("mine.jsonl", partly_right(0.5))
    Path("result.json").write_text(cli("score", file, "--by", "issue", "--by", "value", "--json").stdout)
    result = isicbench.Result.load("result.json")
    assert result == isicbench.score(file, by=["issue", "value"])
    assert sum(part.items for part in result.slices.values()) == 1600
    red = result.slices["color, red"]
    figures = f"color, red {red.items} {red.scores['resolution'].value:.2f} {red.scores['resolution'].low:.2f} to"
    assert figures in " ".join(cli("score", file, "--by", "issue,value").stdout.split())
    assert f'"value=red","items",{red.items},' in cli("score", file, "--by", "value", "--format", "csv").stdout
    assert "resolution, by value" in cli("compare", file, file, "--by", "value").stdout


def test_slices_by_subset_are_the_subsets_and_the_items_in_none():
    result = isicbench.score(EXAMPLE, metrics="rouge", by="subset")
    assert {name: part.scores for name, part in result.slices.items()} == {
        name: part.scores for name, part in result.subsets.items()
    }
    assert "under 20 images or posts" in cli("score", EXAMPLE, "--metrics", "rouge", "--by", "subset").stdout


@pytest.mark.parametrize("command", [["score"], ["compare", "mine.jsonl"], ["table"]])
def test_an_unknown_slice_lists_the_choices(command):
    write_jsonl("mine.jsonl", control_texts("isic-puzzles-mini", "oracle"))
    printed = cli(*command, "mine.jsonl", "--by", "species", status=2).output
    assert "'species'. Choose from: issue, value, subset." in printed


def add_column(path, name, cell):
    rows = list(csv.reader(Path(path).read_text().splitlines()))
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(
            [[*rows[0], name], *([*row, cell(place, row)] for place, row in enumerate(rows[1:]))]
        )


def test_an_own_task_is_sliced_by_any_column_of_its_rows():
    cli("new-task", "shapes")
    add_column("shapes/test.csv", "Hard, or not", lambda _, row: "all" if row[1] == "color" else "")
    texts = control_texts("shapes", "oracle")
    slices = isicbench.score(texts, "shapes", by="Hard, or not").slices
    assert {name: part.items for name, part in slices.items()} == {"all": 24, "(none)": 72}
    assert isicbench.table({"mine": texts}, "shapes", by="hard, or not").to_json()["slices"]["all"]["items"] == 24

    cli("new-task", "posts", "--kind", "explanation")
    add_column("posts/test.csv", "year", lambda place, _: ["10", "9", "['9.0', '<b>=x']", "N/A"][place % 4])
    slices = isicbench.score(control_texts("posts", "copy"), "posts", metrics="rouge1", by="year").slices
    assert [(name, part.items) for name, part in slices.items()] == [("9", 6), ("10", 3), ("<b>=x", 3), ("(none)", 3)]


def test_birds_are_sliced_by_species(real_data):
    result = isicbench.score(control_texts("isic-cub50", "oracle"), "isic-cub50", by="species", metrics="accuracy")
    assert len(result.slices) == 50
    assert sum(part.items for part in result.slices.values()) == 8772


@pytest.mark.parametrize(("task", "score"), [("isic-puzzles-mini", "solved"), ("isic-shapes", "accuracy")])
def test_each_item_says_why_it_lost_its_points(task, score):
    split, texts, expected = load_task(task).split("val"), {}, {}
    for place, item in enumerate(split.ids):
        issue, (value,) = split.issue_of(item), split.answer_key(item)["values"]
        wrong = next(one for one in split.task.values[issue] if one != value)
        other = "color" if issue != "color" else "size"
        true, false = sorted(
            split.task.values[other], key=lambda one: one not in split.true_values(split.unit_of(item), other)
        )[:2]
        captions = {
            None: {issue: [value]},
            "wrong value": {issue: [wrong]},
            "another part": {other: [true]},
            "too many claims": {issue: [value], other: [false]},
            "no claim": {},
        }
        expected[item] = list(captions)[place % 5]
        texts[item] = split.task.describe(captions[expected[item]]) if captions[expected[item]] else "a nice picture"
    result = isicbench.score(texts, task, by="issue")
    records = result.by_item()
    assert {record["id"]: record["lost_because"] for record in records} == expected
    assert all(record[score] == 100 for record in records if not record["lost_because"])
    assert result.failures == Counter(filter(None, expected.values()))
    assert sum((Counter(part.failures) for part in result.slices.values()), Counter()) == result.failures
    assert json.loads(json.dumps(result.to_json()))["failures"] == result.failures
