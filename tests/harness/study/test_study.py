"""Studies, with simulated raters."""

import csv
import json
import os
import re
import shutil
import signal
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import CASES, EXAMPLE, MARKUP, PHONE, ROOT, cli, control_texts, example_texts, write_jsonl
from isicbench import load_task
from isicbench.study.isic import fisher_p
from isicbench.study.key import Key
from isicbench.study.muse import fleiss_kappa

KEY = Path("study.key.json")


def design(*arguments, status=0):
    finished = cli("study", "design", *arguments, "--out", "study", status=status)
    return finished.stderr if status else Key.load(KEY)


def analysed(*arguments):
    return json.loads(cli("study", "analyse", KEY, *arguments, "--metrics", "lexical", "--json").stdout)


def shapes_study(*sizes):
    oracle = write_jsonl("oracle.jsonl", control_texts("isic-shapes", "oracle"), system="zq_knowing")
    mute = write_jsonl("mute.jsonl", dict.fromkeys(control_texts("isic-shapes", "oracle"), MARKUP), system="zq_mute")
    return design(oracle, mute, *sizes)


def crowd_rows():
    with Path("study/crowd.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_table(rows, **options):
    with Path("answers.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **options)
        writer.writeheader()
        writer.writerows(rows)


def wait_until_restored(page):
    page.locator("body:not([inert])").wait_for()


def practise(page):
    wait_until_restored(page)
    expect(page.locator("#study")).to_be_hidden()
    for card in page.locator("[data-right]").all():
        card.get_by_label(card.get_attribute("data-right"), exact=True).check()


def reload(page):
    page.reload()
    wait_until_restored(page)


def saved_by(page, path=None):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my answers").click()
    download.value.save_as(path or Path("answers", download.value.suggested_filename))


def check_latin_square(key):
    assert len({trial.item.rpartition("#")[0] for trial in key.trials}) == 110
    assert list(Counter(trial.condition for trial in key.trials).values()) == [273] * 5
    assert len({(trial.item, trial.condition) for trial in key.trials}) == 5 * len({t.item for t in key.trials}) == 1365
    forms = defaultdict(list)
    for trial in key.trials:
        forms[trial.rater].append(trial)
    assert len(forms) == 105
    for form in forms.values():
        assert len({trial.item.rpartition("#")[0] for trial in form}) == len(form) == 13
        assert sorted(Counter(trial.condition for trial in form).values()) == [2, 2, 3, 3, 3]


def speakers(task):
    return [ROOT / f"submissions/reference/{task}/{name}.jsonl.gz" for name in ("s0", "s1", "s1_c", "s1_c_h")]


@pytest.mark.slow
def test_the_latin_square_at_the_papers_sizes_is_seeded():
    conditions = [*speakers("isic-shapes"), "--control", "human"]
    key = design(*conditions)
    check_latin_square(key)
    for seed in (0, 1):
        cli("study", "design", *conditions, "--out", seed, "--seed", seed)
        assert (Key.load(Path(f"{seed}.key.json")).trials == key.trials) == (seed == 0)
    assert "exists already" in design(*conditions, status=2)
    assert "a multiple of 5" in design(*conditions, "--raters", 7, status=2)


def test_the_latin_square_on_birds(real_data):
    check_latin_square(design(*speakers("isic-cub50"), "--control", "human"))
    assert not any(".jpg" in path.read_text() for path in Path("study").rglob("*.*"))


def test_the_fisher_tests_of_the_papers_table_4():
    assert f"{fisher_p((120, 273), (57, 273)):.1e}" == "1.1e-08"
    assert [round(fisher_p((a, 273), (b, 273)), 3) for a, b in ((115, 91), (67, 57))] == [0.042, 0.358]


def test_a_textbook_fleiss_kappa():
    # The usual worked example: 14 raters, 10 subjects, 5 categories.
    counts = [[0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]]
    counts += [[7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]]
    assert round(fleiss_kappa([list(Counter(dict(enumerate(row))).elements()) for row in counts]), 3) == 0.210
    assert fleiss_kappa([["a", "a"], ["a", "a"]]) is None


def test_isic_forms_are_blind_survive_a_reload_and_are_analysed(open_page):
    shapes_study("--raters", 2, "--per-rater", 4)
    assert not any("zq_" in path.read_text() for path in Path("study").rglob("*.*"))
    for form in sorted(Path("study/forms").iterdir()):
        page = open_page(form.absolute())
        page.get_by_label("red", exact=True).first.check()
        expect(page.locator(".feedback").first).to_contain_text("Not quite")
        practise(page)
        for trial in page.locator("[data-trial]").all():
            words = trial.locator("blockquote").inner_text().split()
            choices = trial.locator("input").evaluate_all("inputs => inputs.map(input => input.value)")
            trial.get_by_label(next((one for one in choices if one in words), "not answered"), exact=True).check()
            reload(page)
        expect(page.locator("#progress")).to_have_text("4 of 4 answered")
        expect(page.locator("img")).to_have_count(0)
        saved_by(page)
    analysis = analysed("answers")
    sizes = {"size": 4, "labelled": 4, "classified": 4}
    assert analysis["conditions"] == {
        "zq_knowing": {**sizes, "answered": 100, "correct": 100, "classifier_accuracy": 100},
        "zq_mute": {**sizes, "answered": 0, "correct": 0, "classifier_accuracy": 100},
    }
    assert analysis["pairs"][0]["p"] == pytest.approx(2 / 70)
    assert analysis["agreement"]["alignment_f1"]["answered"] == pytest.approx(1)
    assert "(Table 4)" in cli("study", "analyse", KEY, "answers").stdout


def muse_form(open_page, posts=1, **options):
    design(EXAMPLE, "--control", "copy", "--units", posts, "--raters", 1)
    page = open_page(Path("study/forms/r001.html").absolute(), **options)
    practise(page)
    return page


def given(page):
    return page.locator("#study input:checked").evaluate_all("all => all.map(input => [input.name, input.value])")


def test_an_unfinished_form_says_so_and_its_last_save_counts(open_page):
    page = muse_form(open_page)
    expect(page.locator("#study img")).to_have_js_property("naturalWidth", 224)
    first, second = page.locator("[data-trial]").all()
    for trial in (first, second):
        trial.get_by_label("weakly justify").check()
    first.get_by_label("0.8").check()
    page.get_by_label("not related").first.check()  # a practice answer, and a wrong one
    reload(page)
    saved_by(page)
    expect(page.locator("#saved")).to_contain_text("Not finished: 1 of 2 still open")
    assert "1 of 2 answers are missing: 1 from r001" in cli("study", "analyse", KEY, "answers", status=2).stderr
    analysis, (rated, unrated) = analysed("answers", "--partial"), (one.condition for one in Key.load(KEY).trials)
    figures = analysis["conditions"][rated]
    assert analysis["missing"] == 1
    assert (figures["adequacy"], figures["fluency"], figures["kappa_adequacy"]) == (0.66, 0.8, None)
    assert (analysis["conditions"][unrated]["adequacy"], analysis["conditions"][unrated]["fluency"]) == (0.66, None)
    partial = cli("study", "analyse", KEY, "answers", "--partial", "--metrics", "rewrite")
    assert "That includes 1 given in part" in partial.stderr
    assert unrated in partial.stdout

    page.get_by_role("button", name="Go to the next open one").click()
    expect(second.get_by_role("group", name="Fluency")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    first.get_by_label("0.3").check()
    reload(page)
    expect(page.locator("#saved")).to_contain_text("Save again")
    saved_by(page, "answers/a copy.json")
    expect(page.locator("#saved")).to_contain_text("All done")
    assert [analysed("answers")["conditions"][name]["fluency"] for name in (rated, unrated)] == [0.3, 0]
    assert "replaces 1 of its answers" in cli("study", "analyse", KEY, "answers", "--metrics", "rewrite").stderr
    for path in Path("answers").iterdir():  # as the first release's forms saved them
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "saved_at"}))
    assert cli("study", "analyse", KEY, "answers", status=2).stderr.count("is also answered") == 1


@contextmanager
def stalling(browser):
    """Holds the browser's main process back most of the time, as a busy machine does, while its pages run on."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    main, done = next(one["id"] for one in processes if one["type"] == "browser"), threading.Event()

    def stall():
        while not done.wait(0.002):
            os.kill(main, signal.SIGSTOP)
            time.sleep(0.03)
            os.kill(main, signal.SIGCONT)

    (thread := threading.Thread(target=stall)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.slow
def test_a_busy_browser_keeps_the_answers(open_page):
    page = muse_form(open_page)
    page.locator("[data-trial]").first.get_by_label("weakly justify").check()
    with stalling(page.context.browser):
        for _ in range(12):
            reload(page)
            assert [value for _, value in given(page)] == ["weakly justify"]


def test_a_form_works_and_warns_where_storage_is_blocked(open_page):
    page = muse_form(open_page)
    page.add_init_script("""for (const name of ["localStorage", "indexedDB"]) {
        Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError"); } });
    }""")
    reload(page)
    expect(page.locator("#unkept")).to_be_visible()
    practise(page)
    expect(page.locator("#study")).to_be_visible()


def test_scrolling_over_a_form_changes_no_answer(open_page):
    page = muse_form(open_page, posts=3, **PHONE)
    trial = page.locator("[data-trial]").nth(2)
    trial.get_by_label("justify", exact=True).tap()
    trial.get_by_label("1", exact=True).tap()
    before, touch = given(page), page.context.new_cdp_session(page)
    assert [value for _, value in before] == ["justify", "1"]
    for label in [*trial.locator("label").all(), *page.locator("[data-trial]").nth(3).locator("label").all()[::3]]:
        label.evaluate("label => label.scrollIntoView({ block: 'center' })")
        box, top = label.bounding_box(), page.evaluate("scrollY")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            point = {"x": x + 4 * step, "y": y - 25 * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator("html")).not_to_have_js_property("scrollTop", top)
    assert given(page) == before
    trial.get_by_label("1", exact=True).click()
    for key in ("ArrowDown", "ArrowUp", "ArrowUp", "PageDown"):
        page.keyboard.press(key)
    trial.get_by_label("0.5").hover()
    page.mouse.down()
    page.mouse.move(1, 1)
    page.mouse.up()  # a click that was thought better of
    page.keyboard.press("ArrowDown")
    page.mouse.wheel(0, 200)
    reload(page)
    assert given(page) == before


@pytest.mark.parametrize("kind", ["muse", "isic"])
def test_every_value_can_be_given_by_tap_and_by_keyboard(open_page, barriers, kind):
    if kind == "muse":
        page = muse_form(open_page, **PHONE)
    else:
        shapes_study("--raters", 2, "--per-rater", 4)
        practise(page := open_page(Path("study/forms/r001.html").absolute(), **PHONE))

    def kept(name):
        return page.evaluate("name => JSON.parse(Object.values(localStorage)[0])[name]", name)

    tapped, typed = (trial.locator("fieldset").all() for trial in page.locator("[data-trial]").all()[:2])
    for question in tapped:
        for choice in question.locator("input").all():
            choice.locator("..").tap()
            assert kept(choice.get_attribute("name")) == choice.get_attribute("value")
    for question in typed:
        page.keyboard.press("Tab")
        for place, choice in enumerate(question.locator("input").all()):
            page.keyboard.press("ArrowRight" if place else "Space")
            assert kept(choice.get_attribute("name")) == choice.get_attribute("value")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert not barriers(page)


def test_capitals_and_punctuation_give_no_condition_away(real_data):
    key = design(speakers("isic-cub50")[0], "--control", "human")
    assert any(text.endswith(".") for text in key.texts["human"].values())
    marked = [row["text"] for row in crowd_rows() if not re.fullmatch(r"[a-z\d]+([ '/&-]+[a-z\d]+)*", row["text"])]
    assert len(marked) < len(key.trials) / 100  # those whose claims hang on a comma
    assert not [text for text in marked if text != text.lower() or text.endswith(".")]


@pytest.mark.parametrize(
    "sizes", ["--units 20 --raters 200", "--units 5 --per-rater 6", "--raters 7", "--units 500 --raters 400"]
)
def test_sizes_that_are_refused_come_with_sizes_that_work(sizes):
    conditions = [write_jsonl("oracle.jsonl", control_texts("isic-shapes", "oracle")), "--control", "human"]
    working = design(*conditions, *sizes.split(), status=2).partition("These sizes work:")[2].split()
    assert "warning" not in cli("study", "design", *conditions, *working, "--out", "study").stderr
    assert len({trial.item.partition("#")[0] for trial in Key.load(KEY).trials}) == int(working[1])


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ("", "--units 24 --raters 14 --per-rater 13"),
        ("--units 5", "--units 5 --raters 8 --per-rater 5"),
        ("--raters 40", "--units 24 --raters 40 --per-rater 4"),
        ("--per-rater 20", "--units 24 --raters 8 --per-rater 20"),
    ],
)
def test_sizes_that_are_left_out_shrink_to_fit_the_starter_task(given, fitted):
    cli("new-task", "own")
    conditions = [write_jsonl("a.jsonl", control_texts("own", "oracle")), "--task", "own", "--control", "human"]
    assert fitted in cli("study", "design", *conditions, *given.split(), "--out", "study").stderr
    trials, (units, raters, per_rater) = Key.load(KEY).trials, map(int, fitted.split()[1::2])
    assert len({trial.item.partition("#")[0] for trial in trials}) == units
    assert list(Counter(trial.rater for trial in trials).values()) == [per_rater] * raters
    assert len({(trial.rater, trial.item.partition("#")[0]) for trial in trials}) == len(trials)


def test_sizes_that_are_cut_are_said():
    cut = cli("study", "design", speakers("isic-shapes")[0], "--units", 50, "--raters", 2, "--out", "a").stderr
    assert "room for 26 images, not 50" in cut
    assert "share 12 posts" in cli("study", "design", EXAMPLE, "--out", "b").stderr


def test_crowd_workers_see_texts_as_written_and_no_cell_is_a_formula(open_page):
    texts = ["@user is\nannoyed", "<user> & <b>me</b> 😒", "=1+1", ' -2;"=3"', "+\u00e9"]
    design(write_jsonl("odd.jsonl", dict(zip(example_texts(), cycle(texts)))), "--raters", 1)
    assert {row["text"].replace("\u2060", "") for row in crowd_rows()} == set(texts)
    with Path("study/crowd-html.csv").open(encoding="ascii") as file:
        escaped = list(csv.DictReader(file))
    assert not [cell for row in (*crowd_rows(), *escaped) for cell in row.values() if re.match(r"\s*[=+@-]", cell)]
    page = open_page("about:blank")
    page.set_content("".join(f"<p>{row['text']}</p>" for row in escaped))
    assert {text.replace("\u2060", "") for text in page.locator("p").all_inner_texts()} == set(texts)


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


def test_a_reload_keeps_the_place_and_a_new_visit_starts_at_the_first_open_trial(open_page):
    page = muse_form(open_page, posts=6)
    trials = page.locator("[data-trial]").all()
    for trial in trials[:5]:
        trial.get_by_label("not related").check()
        trial.get_by_label("0.5").check()
    trials[9].scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    reload(page)
    assert page.evaluate("scrollY") == place > 2000
    (again := page.context.new_page()).goto(page.url)
    expect(again.locator("[data-trial]").nth(5)).to_be_in_viewport(ratio=1)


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


def own_design(task, texts, *options):
    return design(write_jsonl("perfect.jsonl", texts, system="perfect"), "--task", task, *options)


def read_off(caption, question, choices):
    """What a careful rater chooses, from nothing but the card."""
    words = caption.split()
    if set(choices) != {"yes", "no", "not answered"}:
        return next((one for one in choices if f" {one.lower()} " in f" {caption} "), "not answered")
    if re.findall(r"\w+", question)[-1] not in words:
        return "not answered"
    return "yes" if bool({"no", "not"} & set(words)) == ('"no ' in question) else "no"


def test_a_perfect_system_is_always_correct_on_houses(open_page):
    houses = CASES / "tasks/houses"
    # The oracle's sentences, as a person would type them.
    texts = {item: f"{text[0].upper()}{text[1:]}." for item, text in control_texts(houses, "oracle").items()}
    key = own_design(houses, texts, "--units", 24, "--raters", 14, "--per-rater", 24)
    assert {trial.item for trial in key.trials} == texts.keys()
    cards = """cards => cards.map(card => ["blockquote", "legend", "label"].map(
        part => [...card.querySelectorAll(part)].map(one => one.innerText.trim())))"""
    page = open_page("about:blank")
    for form in sorted(Path("study/forms").iterdir()):
        page.goto(form.absolute().as_uri())
        practise(page)
        trials = page.locator("[data-trial]")
        places = [own.index(read_off(text, asked, own)) for (text,), (asked,), own in trials.evaluate_all(cards)]
        trials.evaluate_all(
            "(all, places) => all.map((one, n) => one.querySelectorAll('label')[places[n]].click())", places
        )
        saved_by(page)
    figures = analysed("answers", "--task", houses)["conditions"]["perfect"]
    assert (figures["size"], figures["answered"], figures["correct"]) == (336, 100, 100)


def test_every_choice_can_be_copied_from_the_crowd_table():
    values = ["-5", "5", "=", "A-", "A+", "C#", "a|b", "x_1", "x 1", "Not answered", "(5, 10]", "1/2", "50%"]
    rows = "".join(f'{number}.png,mark,"{value}"\n' for number, value in enumerate(values))
    Path("test.csv").write_text(f"image,issue,value\n{rows}")
    Path("task.toml").write_text('kind = "isic"\nname = "marks"\n[splits]\ntest = "test.csv"')
    truth = {f"{number}.png#mark": value for number, value in enumerate(values)}
    key = own_design(".", {item: f"It is {value}." for item, value in truth.items()})
    answers = []
    for trial, row in zip(key.trials, crowd_rows(), strict=True):
        choices = row["choices"].split("|")
        assert len(set(choices)) == len(values) + 1
        assert row["text"] == f"it is {truth[trial.item].lower()}"
        answers.append(row | {"answer": choices[sorted(values).index(truth[trial.item])]})
    answers = [row | {"answer": "\u2060-5"} if row["answer"] == "-5" else row for row in answers]
    write_table(answers)
    figures = analysed("answers.csv", "--task", ".")["conditions"]["perfect"]
    assert (figures["size"], figures["answered"], figures["correct"]) == (len(values), 100, 100)


def test_the_form_for_metaphors_has_every_reference_and_nothing_of_sarcasm(open_page, barriers):
    metaphors = CASES / "tasks/metaphors"
    split = load_task(metaphors).split()
    own_design(metaphors, dict.fromkeys(split.ids, "it is like something else"), "--raters", 1)
    page = open_page(Path("study/forms/r001.html").absolute())
    practise(page)
    shown, table = page.inner_text("main"), Path("study/crowd.csv").read_text("utf-8-sig")
    references = [text for item in split.ids for text in split.references(item)]
    assert [text for text in references if text in shown and text in table] == references
    assert len(references) == 5
    assert not re.search(r"sarcas|iron[yi]|\bposts?\b|social media", shown + table + page.inner_html("main"), re.I)
    assert not barriers(page)
    for trial in page.locator("[data-trial]").all():
        trial.get_by_label("somewhat related").check()
        trial.get_by_label("0.9").check()
    saved_by(page)
    assert analysed("answers", "--task", metaphors)["conditions"]["perfect"]["adequacy"] == pytest.approx(0.33)


@pytest.mark.parametrize(("kind", "more"), [("isic", ""), ("isic", "[puzzles]\nside = 2"), ("explanation", "")])
def test_raters_read_a_tasks_own_instructions_as_text(open_page, kind, more):
    cli("new-task", "own", "--kind", kind)
    manifest, instructions = Path("own/task.toml"), f"{MARKUP}\nA second line."
    manifest.write_text(f"instructions = {json.dumps(instructions)}\n{manifest.read_text()}{more}")
    own_design("own", dict.fromkeys(load_task("own").split().ids, "red"), "--raters", 1)
    page = open_page(Path("study/forms/r001.html").absolute())
    expect(page.locator("#instructions")).to_be_visible()
    assert page.locator("#instructions").text_content() == instructions
