"""Reading answers, and their statistics."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from helpers import EXAMPLE, cli
from isicbench import load_task
from isicbench.study.isic import fisher_p
from isicbench.study.key import Key
from isicbench.study.muse import fleiss_kappa
from studies import (
    KEY,
    analysed,
    crowd_rows,
    design,
    shapes_study,
    speakers,
    write_table,
)


def test_the_fisher_tests_of_the_papers_table_4():
    assert f"{fisher_p((120, 273), (57, 273)):.1e}" == "1.1e-08"
    assert [round(fisher_p((a, 273), (b, 273)), 3) for a, b in ((115, 91), (67, 57))] == [0.042, 0.358]


def test_a_textbook_fleiss_kappa():
    # The usual worked example: 14 raters, 10 subjects, 5 categories.
    counts = [[0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]]
    counts += [[7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]]
    assert round(fleiss_kappa([list(Counter(dict(enumerate(row))).elements()) for row in counts]), 3) == 0.210
    assert fleiss_kappa([["a", "a"], ["a", "a"]]) is None


def test_rejected_assignments_do_not_count():
    shapes_study("--raters", 2, "--per-rater", 2)
    rows = [row | {"answer": "not answered", "AssignmentStatus": "Approved", "Reject": ""} for row in crowd_rows()]
    write_table([rows[0] | {"AssignmentStatus": "Rejected"}, rows[1] | {"Reject": "too fast", "answer": "?"}, *rows])
    assert analysed("answers.csv")["answers"] == 4
    assert "rejected assignments are left out, 2 in all" in cli("study", "analyse", KEY, "answers.csv").stderr


def test_a_table_saved_as_unicode_text_is_read_with_one_note():
    shapes_study("--raters", 2, "--per-rater", 2)
    write_table([row | {"answer": "not answered"} for row in crowd_rows()], delimiter="\t")
    Path("answers.txt").write_text(Path("answers.csv").read_text(), encoding="utf-16")
    finished = cli("study", "analyse", KEY, "answers.txt", "--metrics", "lexical", "--json")
    assert (json.loads(finished.stdout)["answers"], finished.stderr.count("read as utf-16")) == (4, 1)


def test_muse_from_a_crowd_platforms_table():
    key = design(EXAMPLE, "--control", "copy", "--units", 2, "--raters", 2)
    first_post, rows = key.trials[0].item, []
    for trial, row in zip(key.trials, crowd_rows(), strict=True):
        assert row["caption"] == load_task("muse-mini").split().posts[trial.item].caption
        good = "Justify" if trial.item == first_post or trial.rater == "r001" else "weakly justify"
        adequacy, fluency = ("not related", "0,1") if trial.condition == "copy" else (good, "1")
        rows.append({"Input.study": row["study"], "Input.trial": row["trial"]})
        rows[-1] |= {"Answer.adequacy": adequacy, "Answer.fluency": fluency}
    write_table(rows, delimiter=";")
    analysis = analysed("answers.csv")
    ours, copy = analysis["conditions"].values()
    assert (ours["adequacy"], ours["kappa_adequacy"], copy["fluency"]) == pytest.approx((0.915, -1 / 3, 0.1))
    assert (ours["majority_justify"], ours["majority_weakly_justify"], copy["majority_not_related"]) == (75, 25, 100)
    assert analysis["agreement"]["copy_rate"]["adequacy"] < -0.5
    assert "Fleiss' kappa" in cli("study", "analyse", KEY, "answers.csv", "--metrics", "rewrite").stdout


def test_unknown_repeated_and_missing_answers_are_all_reported():
    shapes_study("--raters", 2, "--per-rater", 2)
    rows = [row | {"answer": "not answered"} for row in crowd_rows()]
    write_table([rows[0], rows[0], rows[1] | {"answer": "mauve"}, rows[2] | {"trial": "r009-001"}])
    Path("other.json").write_text(json.dumps({"isicbench_answers": 1, "study": "study-0", "answers": []}))
    errors = cli("study", "analyse", KEY, "answers.csv", "other.json", status=2).stderr
    for cause in (
        "answers.csv:3: r001-001 is also answered in answers.csv:2",
        "answers.csv:4: the answer mauve",
        "answers.csv:5: the trial r009-001 is not in this study",
        "other.json is for study-0",
        "3 of 4 answers are missing: 1 from r001, 2 from r002",
    ):
        assert cause in errors
    cli("study", "analyse", KEY, "answers.csv", "--partial", status=2)


def test_raters_may_each_return_the_whole_table_and_a_reference_gets_no_cider():
    design(speakers("isic-shapes")[0], "--control", "human", "--raters", 2, "--per-rater", 6)
    Path("answers").mkdir()
    for rater, answer in (("r001", lambda row: row["choices"].split("|")[0]), ("r002", lambda row: "not answered")):
        write_table([row | {"answer": answer(row) if row["rater"] == rater else ""} for row in crowd_rows()])
        Path("answers.csv").rename(f"answers/{rater}.csv")
    both = analysed("answers")
    speaker = {trial.id for trial in Key.load(KEY).trials if trial.condition == "s0"}
    rows = [row for path in Path("answers").iterdir() for row in csv.DictReader(path.read_text().splitlines())]
    write_table([row for row in rows if row["trial"] in speaker])
    assert both["answers"] == 12
    assert both["agreement"]["cider"] == analysed("answers.csv", "--partial")["agreement"]["cider"]


def test_each_part_of_a_rating_counts_and_a_system_without_any_gets_dashes():
    key = design(EXAMPLE, "--control", "copy", "--control", "constant", "--units", 2, "--raters", 2)
    ours = key.trials[0].condition
    cells = {ours: {"r001": ("justify", ""), "r002": ("not related", "0.4")}}
    cells[other := next(name for name in key.texts if name != ours)] = {"r001": ("", "0.9")}
    answers = (cells.get(trial.condition, {}).get(trial.rater, ("", "")) for trial in key.trials)
    write_table(
        [row | {"adequacy": one, "fluency": two} for row, (one, two) in zip(crowd_rows(), answers, strict=True)]
    )
    analysis = analysed("answers.csv", "--partial")
    figures = {name: (own["adequacy"], own["fluency"], own["size"]) for name, own in analysis["conditions"].items()}
    (unrated,) = key.texts.keys() - cells.keys()
    assert figures == {ours: (0.5, 0.4, 2), other: (None, 0.9, 2), unrated: (None, None, 0)}
    assert (analysis["answers"], analysis["missing"]) == (2, 10)
    printed = cli("study", "analyse", KEY, "answers.csv", "--partial", "--metrics", "rewrite")
    assert f"No text of {unrated} was rated" in printed.stderr


def test_what_an_operating_system_leaves_among_the_answers_is_passed_over():
    shapes_study("--raters", 2, "--per-rater", 2)
    write_table([row | {"answer": "not answered"} for row in crowd_rows()])
    litter = ["Thumbs.db", "sent/desktop.ini", "~$answers.csv", "__MACOSX/a.csv", ".git/HEAD", "a.csv:Zone.Identifier"]
    for path in (Path("answers", name) for name in litter):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"\xd0\xcf\x11\xe0\0\0")
    shutil.move("answers.csv", "answers")
    assert analysed("answers")["answers"] == analysed("answers/Thumbs.db", "answers/answers.csv")["answers"] == 4
    Path("answers/notes.txt").write_text("two raters")
    assert "notes.txt" in cli("study", "analyse", KEY, "answers", status=2).stderr


@pytest.mark.parametrize(
    "cells",
    [
        {"Answer.taskAnswers": '[{"adequacy": "weakly justify", "fluency": 0.5, "comment": "none"}]'},
        {"Answer.taskAnswers": '[{"adequacy": {"justify": false, "weakly justify": true}, "fluency": {"0.5": true}}]'},
        {"Answer.taskAnswers": '[{"Adequacy": {"label": "weakly justify"}, "Fluency": "0.5"}]'},
        {"Answer.adequacy.justify": "false", "Answer.adequacy.weakly justify": "TRUE", "Answer.fluency": "0.5"},
    ],
)
def test_mechanical_turks_ways_to_save_a_crowd_form(cells):
    design(EXAMPLE, "--units", 2, "--raters", 1)
    write_table([{"Input.study": row["study"], "Input.trial": row["trial"], **cells} for row in crowd_rows()])
    (figures,) = analysed("answers.csv")["conditions"].values()
    assert (figures["adequacy"], figures["fluency"], figures["size"]) == (0.66, 0.5, 2)


@pytest.mark.parametrize(
    ("packed", "cause"),
    [
        ('[{"adequacy": "justify", "flu', "answers.csv:2: Answer.taskAnswers is cut off"),
        ('[{"rating": "justify", "fluency": 1}]', "answers.csv has no adequacy"),
        ('[{"adequacy": {"justify": true, "not related": true}, "fluency": 1}]', "justify and not related of r001-001"),
    ],
)
def test_packed_answers_without_one_reading_are_refused(packed, cause):
    design(EXAMPLE, "--units", 1, "--raters", 1)
    write_table([{"study": row["study"], "trial": row["trial"], "Answer.taskAnswers": packed} for row in crowd_rows()])
    assert cause in cli("study", "analyse", KEY, "answers.csv", status=2).stderr
