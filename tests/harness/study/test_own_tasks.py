"""Studies of a user's own task."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import CASES, MARKUP, cli, control_texts, write_jsonl
from isicbench import load_task
from studies import analysed, crowd_rows, design, practise, saved_by, write_table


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
