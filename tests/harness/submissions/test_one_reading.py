"""A file gives the texts of its predictions, or a refusal. It never gives other texts."""

import csv
import json
import random
import re
import shlex
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, EXAMPLE, cli, control_texts, example_texts, write_jsonl
from isicbench import InputError, load_task

CLEAN = dict(isicbench.validate(CASES / "fields/clean.jsonl").texts)
ORDER = CASES / "other-tools/order.jsonl"


def texts(path, **options):
    return dict(isicbench.validate(path, **options).texts)


def offered(message):
    return [shlex.split(option)[0] for option in re.findall(r"^ +--text-field (\S+) +\S", message, re.MULTILINE)]


def write_rows(rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.mark.parametrize(
    "name",
    [
        *(f"fields/{name}" for name in ("expected-output.jsonl", "text-prompt.jsonl", "gemini.jsonl")),
        *(f"fields/{name}" for name in ("listcell.csv", "jsonreply.jsonl")),
        *(f"other-tools/{name}" for name in ("inspect-log.json", "channel.jsonl", "byte-markers.jsonl")),
    ],
)
def test_a_file_with_one_reading_is_read(name):
    assert texts(CASES / name) == CLEAN


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("fields/ocr-text.jsonl", "explanation"),
        ("fields/blip-caption.jsonl", "sarcasm_explanation"),
        ("fields/headerless.tsv", "3"),
        ("other-tools/prompt-with-context.jsonl", "response"),
    ],
)
def test_a_refusal_offers_the_option_that_reads_the_file(name, field):
    assert field in offered(cli("score", CASES / name, status=2).stderr)
    assert texts(CASES / name, text_field=field) == CLEAN


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("fields/mixed-keys.jsonl", "4 of 12 records have no `prediction`"),
        ("fields/chinese.jsonl", "--text-field answer"),
        ("other-tools/no-predictions.tsv", "no field is clearly the predictions"),
        ("other-tools/two-filters.jsonl", "each value of `filter` (first-line, none)"),
    ],
)
def test_nothing_else_is_scored_in_place_of_the_predictions(name, told):
    message = cli("score", CASES / name, status=2).stderr
    assert told in message
    assert not offered(message)[0].startswith("arguments")


def test_a_model_that_copies_its_input_is_scored_as_it_is():
    captions = control_texts("muse-mini", "copy")
    rows = map(json.loads, (path := CASES / "fields/copying-model.jsonl").read_text().splitlines())
    assert texts(path) == {row["id"]: row["prediction"] for row in rows}
    assert (
        texts(write_rows({"id": item, "caption": text, "output": text} for item, text in captions.items())) == captions
    )


def test_one_word_gold_is_told_from_the_result():
    split, hedge = load_task("isic-shapes").split(), control_texts("isic-shapes", "hedge")
    rows = [
        {"id": item, "gt_answer": split.true_values(image, issue)[0], "result": hedge[item]}
        for item, image, issue in split.pairs()
    ]
    assert texts(write_rows(rows)) == hedge


def turn(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    "layout",
    [
        lambda text, thought: {"prompt": "Say what it is.", "outputs": [{"text": text, "finish_reason": "stop"}]},
        lambda text, thought: {"response": text, "thinking": thought},
        lambda text, thought: {
            "chat": [turn("user", "An example"), turn("assistant", thought), turn("assistant", text)]
        },
        lambda text, thought: {
            "output": [
                {"type": "reasoning", "summary": [{"text": thought}]},
                {"type": "message", "content": [{"text": text}]},
            ]
        },
        lambda text, thought: {"prompt": thought, "generated_text": f"{thought} {text}"},
    ],
)
def test_a_model_that_is_always_right_is_not_taken_for_the_gold(layout):
    oracle = control_texts("isic-shapes", "oracle")
    rows = (
        {"id": item, **layout(text, f"let me look at number {n}.")} for n, (item, text) in enumerate(oracle.items())
    )
    assert texts(write_rows(rows)) == oracle


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "Explain the post.", "response": None},
        {"prompt": "Explain the post."},
        {"response": None, "error": {"message": "The batch has expired."}},
        {"prediction": "sarcastic", "explanation": "it is not so"},
    ],
    ids=str,
)
def test_a_prompt_an_error_or_a_class_is_no_prediction(fields):
    cli("validate", write_rows({"id": item, **fields} for item in CLEAN), status=2)


def test_reasoning_may_be_the_explanation():
    rows = ({"id": item, "answer": "Yes, it is sarcastic.", "reasoning": text} for item, text in CLEAN.items())
    assert "reasoning" in offered(cli("validate", write_rows(rows), status=2).stderr)


def test_records_may_be_keyed_by_their_ids():
    Path("keyed.json").write_text(json.dumps({item: {"pred": text, "gt": "it is so"} for item, text in CLEAN.items()}))
    assert texts("keyed.json") == CLEAN


def test_a_large_inspect_log_is_read():
    log = json.loads((CASES / "other-tools/inspect-log.json").read_text())
    log["reductions"] = [{"scorer": "f1"}, {"scorer": "exact"}]
    for sample in log["samples"]:
        sample["attachments"] = {"a": "x" * 200_000}
    Path("log.json").write_text(json.dumps(log, indent=1))
    assert texts("log.json") == texts("log.json", id_field="id", text_field="output.choices.0.message.content") == CLEAN


def test_an_order_must_agree_with_what_the_rows_hold():
    assert texts(CASES / "other-tools/labels-agree.jsonl", order=ORDER) == CLEAN
    with pytest.raises(InputError, match=r"jsonl:2: `prompt` is that of another item than mini-test-02"):
        texts(CASES / "other-tools/labels-disagree.jsonl", order=ORDER)
    with pytest.raises(InputError, match="`id` is that of another item"):
        texts(write_jsonl("own-ids.jsonl", dict(reversed(CLEAN.items()))), order=ORDER)


def test_wrong_answers_do_not_look_like_a_wrong_order():
    oracle = control_texts("isic-shapes", "oracle")
    wrong = dict(zip(oracle, reversed(oracle.values()), strict=True))
    rows = write_rows({"response": text, "seconds": 1} for text in wrong.values())
    assert texts(rows, order=write_jsonl("order.jsonl", oracle)) == wrong


def test_ids_that_fit_several_splits_need_a_split():
    file, task = CASES / "tasks/val-predictions.jsonl", CASES / "tasks/row-ids"
    assert "its ids fit test and val" in cli("score", file, "--task", task, status=2).stderr
    assert isicbench.score(file, task, "val", metrics="bleu4").scores["bleu4"].value == pytest.approx(88.6, abs=0.01)


def test_two_fields_of_ids_need_a_choice():
    items = list(CLEAN)
    rows = [{"similar": items[n - 1], "post": item, "text": CLEAN[item]} for n, item in enumerate(items)]
    assert "--id-field" in cli("validate", write_rows(rows), status=2).stderr
    assert texts("rows.jsonl", id_field="post") == CLEAN


@pytest.mark.parametrize(
    ("foreign", "options"),
    [
        ("fields/ocr-text.jsonl", {"text_field": "explanation"}),
        ("other-tools/labels-agree.jsonl", {"order": ORDER}),
        ("fields/gemini.jsonl", {"id_field": "key"}),
    ],
)
def test_an_option_applies_to_the_files_that_need_it(foreign, options):
    files = [CASES / foreign, CASES / "fields/clean.jsonl", EXAMPLE]
    rows = isicbench.table(files, metrics="bleu4", **options).scores.rows
    assert len(rows) == 3
    assert len({row.value("all", "bleu4") for row in rows}) == 1
    with pytest.raises(InputError, match="no field `typo`"):
        isicbench.table(files, **options | {"text_field": "typo"})


NAMES = {
    "prediction": "prediction text output response answer explanation caption result predict generated_text llava",
    "input": "caption text prompt question input tweet",
    "gold": "explanation reference answer label target gt_answer output text caption gold",
    "other": "image_description ocr text caption explanation rationale notes summary",
    "number": "score confidence output_tokens index",
    "label": "model split status finish_reason",
}


def mixture(draw, split, predictions):
    """Rows with a prediction beside other fields, and whether their names alone could tell which it is."""
    names = {}
    for kind in ["prediction", *draw.choices([kind for kind in NAMES if kind != "prediction"], k=draw.randint(0, 4))]:
        names.setdefault(draw.choice(NAMES[kind].split()), kind)
    prompt = draw.choice(["{}", "'{}'", "Explain the irony of: {}", "<image>\n{}\nAnswer briefly."])
    spelt = draw.choice([str, str.upper, lambda text: text.replace(".", " ."), "The irony: {}".format])
    rows = []
    for number, (item, text) in enumerate(predictions.items()):
        values = {
            "prediction": text,
            "input": prompt.format(split.source(item) or split.setting(item, "").question),
            "gold": spelt(split.references(item)[0]),
            "other": f"a picture of thing number {number}, outdoors",
            "number": round(draw.random(), 3),
            "label": draw.choice(["stop", "length"]),
        }
        rows.append({name: values[kind] for name, kind in names.items()})
    keys, id_name = draw.sample(list(names), len(names)), draw.choice(["id", "pid", "question_id", "custom_id"])
    rows = [{id_name: item, **{key: row[key] for key in keys}} for item, row in zip(predictions, rows, strict=True)]
    # Beyond any reader: an unrelated text under a usual name, if the prediction's own name and texts say nothing.
    name, (item, text) = next(iter(names)), next(iter(predictions.items()))
    is_copy = text in (split.source(item), split.model_answer(item))
    is_hidden = name in ("llava", "text", "caption", "answer", "explanation") if is_copy else name == "llava"
    decoys = ("text", "caption", "explanation") if is_copy else ("text",)
    return rows, not (is_hidden and "other" in map(names.get, decoys))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["muse-mini", "isic-shapes"])
def test_any_mixture_of_fields_gives_the_predictions_or_a_refusal(task):
    loaded = load_task(task)
    split, read = loaded.split(), 0
    systems = (
        [example_texts(), control_texts(task, "rules"), control_texts(task, "copy")] if task == "muse-mini" else []
    )
    systems = systems or [dict(list(control_texts(task, name).items())[:24]) for name in ("oracle", "describe_all")]
    for seed in range(400):
        draw = random.Random(seed)
        predictions = draw.choice(systems)
        rows, is_fair = mixture(draw, split, predictions)
        if not is_fair:
            continue
        if name := draw.choice([None, "rows.csv"]):
            with Path(name).open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        path = name or write_rows(rows)
        try:
            assert texts(path, task=loaded, partial=True) == predictions, str(rows[0])
            read += 1
        except InputError as error:
            choices = [texts(path, task=loaded, partial=True, text_field=field) for field in offered(str(error))]
            assert predictions in choices, str(rows[0])
    assert read > 200
