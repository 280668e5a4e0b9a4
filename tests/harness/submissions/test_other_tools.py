"""Prediction files in the shapes that other tools write. Each holds the texts of clean.jsonl."""

import csv
import json
from pathlib import Path

import pytest

import isicbench
from helpers import ROOT, cli, control_texts, file_entry
from isicbench import InputError, load_task

FILES = ROOT / "tests/data/files"
CLEAN = {line["id"]: line["text"] for line in map(json.loads, (FILES / "clean.jsonl").read_text().splitlines())}


def texts(path, **options):
    return dict(isicbench.validate(path, **options).texts)


@pytest.mark.parametrize(
    "name",
    [
        *("more-plus-prediction.tsv", "predicted-explanation.tsv"),
        *("export-plus-response.jsonl", "llava.jsonl", "vlmevalkit.tsv", "image-name-ids.jsonl", "batch.jsonl"),
        *("lm-eval-samples.jsonl", "pandas-columns.json", "coco-res-dict.json"),
    ],
)
def test_the_fields_are_found_by_what_they_hold(name):
    assert texts(FILES / name) == CLEAN


@pytest.mark.parametrize("name", ["more-plus-generated.tsv", "more-plus-quoted.tsv"])
def test_a_usual_name_is_a_rival_unless_it_holds_the_gold(name):
    assert "--text-field generated_explanation" in cli("validate", FILES / name, status=2).stderr
    content = (FILES / name).read_text()
    for number, post in enumerate(load_task("muse-mini").split().posts.values()):
        content = content.replace(f"made-up gold sentence number {number}.", post.explanation)
    Path(name).write_text(content)
    assert texts(name) == CLEAN


def test_the_ids_name_does_not_matter():
    posts = load_task("muse-mini").split().posts
    with Path("odd.csv").open("w", newline="") as file:
        rows = [
            [n, posts[item].caption, text, posts[item].explanation, item]
            for n, (item, text) in enumerate(CLEAN.items())
        ]
        csv.writer(file).writerows([["id", "text", "c", "d", "e"], *rows])
    assert texts("odd.csv", text_field="c") == CLEAN


def _turn(role, content):
    return {"role": role, "content": content}


SHAPES = {
    "transcript": lambda post, text: {
        "messages": [_turn("system", "Be brief"), _turn("user", f"Explain: {post.caption}"), _turn("assistant", text)]
    },
    "prompt as text": lambda post, text: {"text": f"Explain: {post.caption}", "answer": text},
    "tokenised gold": lambda post, text: {"explanation": post.explanation.replace(".", " ."), "generated": text},
    "reasoning": lambda post, text: {"output_reasoning": f"let me see: not {text}", "answer": text},
}


def write_rows(shape):
    posts = load_task("muse-mini").split().posts
    rows = [{"id": item, **shape(posts[item], text)} for item, text in CLEAN.items()]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "rows.jsonl"


@pytest.mark.parametrize("name", SHAPES)
def test_neither_a_prompt_nor_the_gold_nor_reasoning_is_taken_for_the_prediction(name):
    assert texts(write_rows(SHAPES[name])) == CLEAN


def test_the_predictions_column_may_lack_a_name():
    assert texts(write_rows(lambda post, text: {"": text})) == CLEAN


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("indexed", [False, True])
def test_pandas_orientations(orient, indexed):
    import pandas as pd

    frame = pd.DataFrame([{"post": item, "score": 1, "prediction": text} for item, text in CLEAN.items()])
    (frame.set_index("post", drop=orient != "records") if indexed else frame).to_json("frame.json", orient=orient)
    assert texts("frame.json") == CLEAN


def test_records_may_stand_beside_a_runs_details():
    records = [{"id": item, "text": text} for item, text in CLEAN.items()]
    Path("run.json").write_text(json.dumps({"args": {"lr": 1}, "task": "sarcasm", "results": records}))
    assert texts("run.json") == CLEAN


def test_an_image_and_its_issue_may_have_a_field_each():
    oracle = control_texts("isic-shapes", "oracle")
    rows = [dict(zip("abc", [*item.split("#"), text], strict=True)) for item, text in oracle.items()]
    Path("two.json").write_text(json.dumps(rows))
    assert texts("two.json") == oracle


def test_two_fields_of_free_text_need_a_choice_which_one_message_suggests():
    rows = [{"key": item, "a": {"said": [text]}, "b": f"not {text}"} for item, text in CLEAN.items()]
    Path("two.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "--text-field a.said.0" in cli("validate", "two.jsonl", status=2).stderr
    assert "has no field `c`" in cli("validate", "two.jsonl", "--text-field", "c", status=2).stderr
    cli("validate", "two.jsonl", "--id-field", "key", "--text-field", "a.said.0", "--out", "ours.jsonl")
    assert texts("ours.jsonl") == CLEAN


@pytest.mark.parametrize("name", ["lines.txt", "llamafactory.jsonl"])
def test_texts_without_ids_are_joined_to_a_file_that_has_them_but_never_unasked(name):
    message = cli("score", FILES / name, "--task", "muse-mini", status=2).stderr
    assert "--order FILE" in message
    assert message.count("\n") == 1
    assert texts(FILES / name, order=FILES / "more-plus-prediction.tsv") == CLEAN
    lines = (FILES / "clean.jsonl").read_text().splitlines()
    Path("reversed.jsonl").write_text("\n".join(lines[::-1]))
    assert list(texts(FILES / "lines.txt", order="reversed.jsonl").values()) == list(CLEAN.values())[::-1]
    Path("short.jsonl").write_text("\n".join(lines[1:]))
    with pytest.raises(InputError, match=r"12 texts, but short\.jsonl has 11 ids"):
        texts(FILES / name, order="short.jsonl")


def test_an_open_quote_loses_no_row():
    found = texts(FILES / "raw-open-quote.tsv")
    assert (len(found), found["mini-test-02"]) == (12, '"the forecast got it wrong again')


@pytest.mark.parametrize("name", ["think", "special-tokens", "echoed-prompt"])
def test_the_answer_is_taken_out_of_raw_output(name):
    assert texts(FILES / f"{name}.jsonl") == CLEAN
    assert "took the answer out of 12 of 12 texts" in cli("validate", FILES / f"{name}.jsonl").stderr
    assert not cli("validate", FILES / "clean.jsonl").stderr


def test_an_apis_error_messages_are_counted():
    assert "6 of 12 texts are an API's error message" in cli("validate", FILES / "api-failure.jsonl").stderr


def test_a_board_asks_for_our_own_format_where_names_would_mislead():
    path = file_entry(Path(), "mine", {})
    path.write_bytes((FILES / "export-plus-response.jsonl").read_bytes())
    assert "validate FILE --out" in cli("leaderboard", "build", status=2).stderr
