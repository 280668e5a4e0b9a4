"""The files that people have. Each must give the texts of the clean file."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import isicbench
from helpers import cli, control_texts, example_texts, write_jsonl
from isicbench import InputError, load_task
from isicbench.submissions.model_output import answer_in

# Hypothesis also draws the source's own literals, such as special tokens, which reading takes out on purpose.
PLAIN_ANSWERS = st.text(max_size=30).filter(lambda text: answer_in(text) == text)
TEXTS = example_texts() | {
    "mini-test-01": 'it’s "so" good; really, café',
    "mini-test-02": "NA",
    "mini-test-03": "null",
    "mini-test-04": "two\nlines",
    "mini-test-05": "nan",
}
RECORDS = [{"id": item, "text": text} for item, text in TEXTS.items()]
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def lines(records, end="\n"):
    return "".join(json.dumps(record, ensure_ascii=False) + end for record in records)


def table(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(rows)
    return output.getvalue()


def renamed(id_key, text_key, **extra):
    return [{id_key: item, **extra, text_key: text} for item, text in TEXTS.items()]


def read(content, name="mine.txt", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return isicbench.validate(name, **options)


HEADER = {"isicbench": 1, "task": "muse-mini", "split": "test"}
VARIANTS = {
    "reversed, header last": lines([HEADER, *RECORDS][::-1]),
    "crlf": lines(RECORDS, "\r\n"),
    "bom": lines(RECORDS).encode("utf-8-sig"),
    "utf-16": lines(RECORDS, "\r\n").encode("utf-16"),
    "blank lines, no last newline": "\n" + lines(RECORDS, "\n \n").rstrip(),
    "code fence": f"```jsonl\n{lines(RECORDS)}```\n",
    "gzip": gzip.compress(lines(RECORDS).encode()),
    "array": json.dumps(RECORDS),
    "indented array with a header": json.dumps([HEADER, *RECORDS], indent=2),
    "indented objects in a row": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "object from id to text": json.dumps(TEXTS, indent=1),
    "extra keys": lines(renamed("id", "text", score=0.5, beams=["a"], task="other")),
    "pid and prediction": lines(renamed("pid", "prediction", caption="the input", explanation="the gold")),
    "image_id and caption": json.dumps(renamed("image_id", "caption")),
    "ID and output": lines(renamed("ID", "output")),
    "explanation": lines(renamed("id", "explanation")),
    "csv": table([("id", "text"), *TEXTS.items()]),
    "tsv, text first": table([("Prediction", "PID"), *((t, i) for i, t in TEXTS.items())], delimiter="\t"),
    "pandas index": table([("", "id", "text"), *((n, *pair) for n, pair in enumerate(TEXTS.items()))]),
    "spreadsheet": table(
        [("My results", ""), ("", ""), ("ID ", "Output"), *TEXTS.items(), ("", ""), ()], delimiter=";"
    ).encode("cp1252"),
    "ids kept as text": table([("id", "text"), *((f'="{item}"', text) for item, text in TEXTS.items())]),
    "no header, a delimiter after each line": table([(*pair, "") for pair in TEXTS.items()]),
    "exmore": table([(item, "the caption", "the reference", text) for item, text in TEXTS.items()], delimiter="\t"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_reads_as_the_clean_file(variant):
    submission = read(VARIANTS[variant])
    assert submission.texts == TEXTS
    assert (submission.split.task.name, submission.split.name, submission.system) == ("muse-mini", "test", "mine")


def test_an_unquoted_tsv_keeps_its_quotes():
    texts = example_texts() | {"mini-test-01": '"great" it is not'}
    assert read("id\ttext\n" + "".join(f"{item}\t{text}\n" for item, text in texts.items())).texts == texts


@pytest.mark.slow
@in_one_folder
@given(st.lists(PLAIN_ANSWERS, min_size=12, max_size=12), st.randoms(), st.sampled_from(["lines", "array", "map"]))
def test_any_texts_survive_json(strings, random, form):
    texts = dict(zip(TEXTS, strings, strict=True))
    pairs = random.sample(list(texts.items()), 12)
    records = [{"id": item, "text": text} for item, text in pairs]
    content = lines(records) if form == "lines" else json.dumps(records if form == "array" else dict(pairs), indent=1)
    assert read(content).texts == texts


@pytest.mark.slow
@in_one_folder
@given(st.lists(st.text(" a,;|\t\n\"'é\u2028", max_size=12), min_size=12, max_size=12), st.sampled_from(",;\t"))
def test_any_texts_survive_a_table(strings, delimiter):
    texts = dict(zip(TEXTS, strings, strict=True))
    content = table([("id", "text"), *texts.items()], delimiter=delimiter, quoting=csv.QUOTE_ALL)
    assert read(content).texts == texts


@pytest.mark.slow
@settings(in_one_folder, max_examples=500)
@given(st.sampled_from(list(VARIANTS)), st.integers(0, 900), st.integers(0, 900), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(variant, start, length, noise):
    content = VARIANTS[variant] if isinstance(VARIANTS[variant], bytes) else VARIANTS[variant].encode()
    try:
        assert list(read(content[:start] + noise + content[start + length :], task="muse-mini").texts) == list(TEXTS)
    except InputError as error:
        assert str(error).startswith("mine.txt")


def test_the_authors_and_cocos_formats():
    split = load_task("isic-shapes").split()
    texts = control_texts("isic-shapes", "oracle")
    by_number = {image: {str(n): texts[item] for n, item in enumerate(ids)} for image, ids in split.units.items()}
    assert read(json.dumps(by_number)).texts == texts

    images = [*split.images, "val/0001.png"]
    coco = [{"id": number, "image_id": image, "caption": f"about {image}"} for number, image in enumerate(images)]
    assert read(json.dumps(coco)).texts == {item: f"about {image}" for item, image, _ in split.pairs()}
    assert "left out 1 image with no item" in cli("validate", "mine.txt").stderr


def test_integer_ids_are_read_exactly(real_data):
    texts = control_texts("muse", "rules")
    records = [{"id": item if "_" in item else int(item), "text": text} for item, text in texts.items()]
    assert read(lines(records)).texts == texts


def test_texts_that_equal_the_inputs_or_the_gold_are_warned_of():
    cli("data", "export", "muse-mini", "--out", "inputs.jsonl")
    assert "12 of 12 texts equal the captions" in cli("validate", "inputs.jsonl").stderr
    gold = {post.id: post.explanation for post in load_task("muse-mini").split().posts.values()}
    assert "equal the reference" in cli("validate", write_jsonl("gold.jsonl", gold)).stderr
