import csv
import io
import re
from dataclasses import replace

import pytest

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, write_jsonl
from isicbench.reports.papers import stored_controls
from isicbench.reports.render import render
from isicbench.reports.score_report import score_report

NAME = "=1+1 [bold]<b>x</b>\x1b[2J|\n\\input{a}_%"


def printed(table_format, command="score"):
    path = write_jsonl("a.jsonl", example_texts() | {"mini-test-05": "\x1b]0;title\x07"}, system=NAME)
    files = [path] if command == "score" else [path, EXAMPLE]
    return cli(command, *files, "--metrics", "rewrite", "--format", table_format).stdout


@pytest.mark.parametrize("command", ["score", "compare"])
def test_a_name_stays_text_in_every_format(command):
    text = printed("text", command)
    assert "[bold]<b>x</b>\\x1b[2J|\\n" in text
    assert not re.search("[\x1b\x07]", text)
    assert r"\[bold\]\<b\>x\</b\>" in printed("markdown", command)
    assert not any("\\input" in line for line in printed("latex", command).splitlines() if not line.startswith("%"))
    assert list(csv.reader(io.StringIO(printed("csv", command))))[1][0].startswith("'=1+1")


def test_every_row_of_a_table_has_the_same_cells():
    rows = [line for line in printed("markdown").splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {3}
    rows = [line for line in printed("latex").splitlines() if line.endswith("\\\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {1}


def test_muse_is_laid_out_as_in_the_paper_with_its_rows_marked():
    report = score_report(replace(stored_controls("muse")["rules"], system="mine"), isicbench.load_task("muse"))
    text = render(report, "text")
    assert re.search(r"system +B1 +B2 +B3 +B4 +R1 +R2 +RL +METEOR +P +R +F1 +SentBERT", text)
    assert re.search(r"ExMore \(reported\) +19.26 +11.21 +6.56 +4.26", text)
    assert re.search(r"copy \(control\) +26.19 +19.51 +14.42 +10.50", text)
    for title in ("all, 352 items", "non_ocr, 164 items", "ocr, 204 items", "Nouns per explanation (* reported)"):
        assert title in text
    records = list(csv.DictReader(io.StringIO(render(report, "csv"))))
    (row,) = (r for r in records if (r["system"], r["subset"], r["score"]) == ("ExMore", "ocr", "bleu4"))
    assert (row["kind"], row["value"], row["low"]) == ("reported", "4.76", "")


def test_the_paper_is_cited_only_beside_its_figures():
    result, task = stored_controls("muse")["rules"], isicbench.load_task("muse")
    for name, is_cited in (("bleu4", True), ("meaning", False)):
        one = replace(result, scores={name: result.scores[name]}, subsets={})
        assert any("Reported, not recomputed" in note for note in score_report(one, task).notes) == is_cited


def test_controls_with_another_signature_are_not_shown():
    result = isicbench.score(control_texts("isic-shapes", "human"))
    assert "oracle (control)" in render(score_report(result, isicbench.load_task("isic-shapes")), "text")
    other = replace(result, signatures=result.signatures | {"claims": "v0"})
    text = render(score_report(other, isicbench.load_task("isic-shapes")), "text")
    assert "(control)" not in text
    assert "other signatures" in text
