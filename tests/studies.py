"""Designing a study and answering it, for the tests of studies."""

import csv
import json
from pathlib import Path

from playwright.sync_api import expect

from helpers import MARKUP, ROOT, cli, control_texts, write_jsonl
from isicbench.study.key import Key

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


def saved_by(page, path=None):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my answers").click()
    download.value.save_as(path or Path("answers", download.value.suggested_filename))


def speakers(task):
    return [ROOT / f"submissions/reference/{task}/{name}.jsonl.gz" for name in ("s0", "s1", "s1_c", "s1_c_h")]


def given(page):
    return page.locator("#study input:checked").evaluate_all("all => all.map(input => [input.name, input.value])")
