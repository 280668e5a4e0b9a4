import gzip
import json
import pickle
import tracemalloc
from pathlib import Path

import pytest

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, write_jsonl

LINES = [json.dumps({"id": item, "text": text}) for item, text in example_texts().items()]


def refusal(content, *options):
    Path("a.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
    return cli("validate", "a.jsonl", *options, status=2).stderr


def with_third_line(line):
    return "\n".join([*LINES[:2], line, *LINES[3:]])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "mini-test-03", "text": null}', "the text is null"),
        ('{"id": "mini-test-03", "text": NaN}', "the text is a number"),
        ('{"id": "mini-test-03", "text": ["a"]}', "the text is a list"),
        (json.dumps({"id": "mini-test-03", "text": "a" * 10_001}), "the text has 10,001 characters"),
        ('{"id": "mini-test-03", "text": "\\ud83d"}', "the text holds half"),
        ('{"id": "mini-test-03", "text": "a", "text": "b"}', "the key text stands twice"),
        ('{"id": "mini-test-03"}', "it has no `text`"),
        ('{"id": null, "text": "a"}', "the id is null"),
        ('{"id": 6.85491E+17, "text": "a"}', "the id 6.85491e+17 was rounded"),
        ('{"id": "6,85491E+17", "text": "a"}', "the id 6,85491E+17 was rounded"),
        ('{"id": "mini-test-99", "text": "a"}', "the id mini-test-99 is not in muse-mini test"),
        (LINES[0], "the id mini-test-01 is repeated; it is also on line 1"),
        ("{'id': 'mini-test-03'}", "not valid JSON"),
        ("[" * 100_000, "the JSON is nested too deeply"),
        ('{"id": "' + "1" * (1 << 20) + '"}', "a record of over 1 MB"),
        ('{"isicbench": 2}', "the format is 2"),
        ('{"isicbench": 1, "uses": "image"}', "`uses` in the header must be a list"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    assert f"a.jsonl:3: {cause}" in refusal(with_third_line(line))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        (" \n\n", "the file is empty"),
        ("\n".join(LINES)[:-1] + ",}", "a.jsonl:12: not valid JSON"),
        ("[]", "no predictions"),
        ("id,text\n", "no predictions"),
        ("\n".join(LINES)[:-9], "a.jsonl:12: the file seems cut off"),
        (("[\n" + ",\n".join(LINES))[:-9], "a.jsonl:13: the file seems cut off"),
        ('id,text\nmini-test-01,"it is', "a.jsonl:2: a quote opens and never closes"),
        ("id,text\nmini-test-01,well, no\n", "a.jsonl:2: 3 fields where 2 are expected"),
        ("name,answer\nmine,a\n", "it holds no task's ids"),
        (gzip.compress("\n".join(LINES).encode(), mtime=0)[:-20], "gzip data is cut off"),
        (pickle.dumps(example_texts()), "a pickle, which is never opened"),
        (b"PK\x03\x04", "Excel workbook"),
        (b'{"id": "\x81\xff"}\n', "a.jsonl is not text in UTF-8"),
        ("[" * 100_000, "nested too deeply"),
        ('{"mini-test-01": "a",\n"mini-test-01": "b"}', "a.jsonl: the key mini-test-01 stands twice"),
        (f"[{LINES[0]}, {LINES[0]}]", "a.jsonl: record 2: the id mini-test-01 is repeated; it is also in record 1"),
        ("\n".join(LINES).encode("utf-16-le"), "is UTF-16 without a BOM"),
        ('{"id": "cat.png", "text": "a"}', "are of no task"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(("version", "cause"), [("1.0", ""), ('"1"', ""), ("2", "Upgrade"), ("true", "must be 1")])
def test_only_a_newer_format_asks_for_an_upgrade(version, cause):
    Path("a.jsonl").write_text("\n".join([f'{{"isicbench": {version}}}', *LINES]))
    printed = cli("validate", "a.jsonl", status=2 if cause else 0).stderr
    assert cause in printed
    assert ("Upgrade" in printed) == (version == "2")


def test_a_missing_path_and_a_folder():
    assert "nowhere.jsonl: no such file" in cli("score", "nowhere.jsonl", status=2).stderr
    assert "this is a folder" in cli("score", ".", status=2).stderr


def test_huge_files_are_refused_in_little_memory():
    with Path("sparse.jsonl").open("wb") as file:
        file.truncate(257 << 20)
    Path("bomb.jsonl.gz").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 257)
    tracemalloc.start()
    for name in ("sparse.jsonl", "bomb.jsonl.gz"):
        assert "over 256 MB" in cli("validate", name, status=2).stderr
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20


def test_unicode_line_breaks_do_not_shift_line_numbers():
    first = json.dumps({"id": "mini-test-01", "text": "a\u2028b\x85c\nd"}, ensure_ascii=False)
    assert "a.jsonl:3: the text is null" in refusal(
        "\n".join([first, LINES[1], '{"id": "mini-test-03", "text": null}'])
    )


def test_validate_lists_every_problem_and_score_the_first_few():
    message = refusal("\n".join(json.dumps({"id": item, "text": 1}) for item in example_texts()))
    assert all(f"a.jsonl:{line}: the text is a number" in message for line in range(1, 13))
    assert "and 2 more" in cli("score", "a.jsonl", status=2).stderr


def test_missing_ids_are_counted_and_partial_is_unrankable():
    texts = dict(list(control_texts("isic-shapes", "oracle").items())[2:])
    message = cli("score", write_jsonl("a.jsonl", texts), status=2).stderr
    assert "2 missing, 0 repeated, 0 unknown" in message
    assert "test/0000.png#color" in message
    assert "--partial" in message
    result = isicbench.score("a.jsonl", partial=True)
    assert (result.items, result.partial, result.rankable) == (1598, True, False)


@pytest.mark.parametrize("options", [(), ("--partial",)])
def test_a_val_file_scored_as_test_is_told_its_split(options):
    path = write_jsonl("a.jsonl", control_texts("muse-mini", "rules", "val"), task="muse-mini", split="test")
    assert "They fit muse-mini val" in cli("score", path, *options, status=2).stderr
    assert isicbench.validate(path, split="val").split.name == "val"


def test_a_file_for_another_task_is_told_its_task():
    assert "They fit muse-mini test" in cli("score", EXAMPLE, "--task", "isic-shapes", status=2).stderr


@pytest.mark.parametrize(
    ("mangle", "count"),
    [
        (lambda item: item if "_" in item else str(int(float(item))), 113),
        (lambda item: str(int(item)), 48),
        (lambda item: item if "_" in item else item[:15].ljust(len(item), "0"), None),
    ],
    ids=["float", "int", "spreadsheet"],
)
def test_ids_that_went_through_a_number_get_a_hint(real_data, mangle, count):
    texts = control_texts("muse", "constant")
    changed = sum(mangle(item) != item for item in texts)
    path = write_jsonl("a.jsonl", {mangle(item): text for item, text in texts.items()})
    assert cli("validate", path, status=2).stderr.count("rounded or rewritten as a number") == (count or changed)


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".eval"])
def test_a_name_that_is_too_long_for_a_file_is_refused(suffix):
    with pytest.raises(isicbench.InputError, match="cannot be read"):
        isicbench.validate("x" * 300 + suffix)
