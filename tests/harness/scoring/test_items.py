import csv
import json
import pickle
from pathlib import Path
from statistics import fmean

import pytest

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, values, write_jsonl
from isicbench import InputError, load_task


def test_an_items_record_has_its_inputs_gold_prediction_and_scores():
    cli("score", EXAMPLE, "--metrics", "rougeL,bleu4", "--items", "items.jsonl")
    result = isicbench.score(EXAMPLE, metrics="rougeL,bleu4")
    records = list(map(json.loads, Path("items.jsonl").read_text().splitlines()))
    assert records == result.by_item()
    posts = load_task("muse-mini").split().posts
    for record, (item, text) in zip(records, example_texts().items(), strict=True):
        assert (record["id"], record["prediction"]) == (item, text)
        assert (record["caption"], record["references"]) == (posts[item].caption, [posts[item].explanation])
    for name, value in values(result).items():
        assert fmean(record[name] for record in records) == pytest.approx(value, abs=1e-5)
    assert pickle.loads(pickle.dumps(result)) == result


def test_an_isic_item_shows_the_claims_that_were_read():
    oracle = control_texts("isic-shapes", "oracle")
    first, second = list(oracle)[:2]
    right, off_topic = isicbench.score(
        {first: oracle[first], second: oracle[first]}, partial=True, metrics="claims"
    ).by_item()
    assert right["claims"] == off_topic["claims"] != []
    assert right["true_values"][0] in json.dumps(right["claims"])
    assert (right["accuracy"], off_topic["accuracy"]) == (100, 0)


def test_a_spreadsheet_gets_text_and_no_other_file_is_replaced():
    path = write_jsonl("mine.jsonl", dict.fromkeys(example_texts(), "=1+1 é"))
    for _ in range(2):
        cli("score", path, "--metrics", "rougeL", "--items", "items.csv")
    with Path("items.csv").open(encoding="utf-8-sig") as file:
        assert {row["prediction"] for row in csv.DictReader(file)} == {"'=1+1 é"}
    assert "--force" in cli("score", path, "--metrics", "rougeL", "--items", path, status=2).stderr


def test_items_are_written_in_the_format_that_the_name_says():
    for name in ("items.tsv", "items.json"):
        cli("score", EXAMPLE, "--metrics", "rougeL", "--items", name)
    with Path("items.tsv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for records in (rows, json.loads(Path("items.json").read_text())):
        assert {record["id"]: record["prediction"] for record in records} == example_texts()
    assert ".tsv" in cli("score", EXAMPLE, "--metrics", "rougeL", "--items", "items.xlsx", status=2).stderr


def test_a_list_is_in_the_splits_order():
    texts = example_texts()
    listed = [texts[item] for item in load_task("muse-mini").split().ids]
    assert isicbench.score(listed, "muse-mini", metrics="rouge") == isicbench.score(texts, metrics="rouge")
    with pytest.raises(InputError, match="has 11 texts"):
        isicbench.score(listed[1:], "muse-mini")
    with pytest.raises(InputError, match="name its task"):
        isicbench.score(listed)
