"""The forms in a browser, with simulated raters."""

import csv
import json
import os
import re
import signal
import threading
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import EXAMPLE, PHONE, cli, example_texts, write_jsonl
from isicbench.study.key import Key
from studies import (
    KEY,
    analysed,
    crowd_rows,
    design,
    given,
    practise,
    saved_by,
    shapes_study,
    wait_until_restored,
)


def reload(page):
    page.reload()
    wait_until_restored(page)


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
