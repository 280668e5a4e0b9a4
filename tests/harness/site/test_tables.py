"""A board's tables, in headless Chromium."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from helpers import PHONE, cli, file_entry, follow, partly_right
from isicbench import load_task
from isicbench.metrics.registry import describe
from isicbench.scoring.rows import Row


def column(page, number, block="entry"):
    rows = page.locator(f"table.main tbody.{block} tr:not(.divider):visible")
    return rows.evaluate_all(f"rows => rows.map(row => row.cells[{number}].firstChild.textContent)")


def shown_columns(page):
    return page.locator("table.main thead th:visible").evaluate_all("all => all.map(one => one.dataset.column)")[2:]


def test_a_column_sorts_by_number_by_mouse_and_keyboard_and_the_blocks_stay_apart(site, open_page):
    page = open_page(site / "muse/index.html")
    entries = column(page, 0)
    heading = page.locator("table.main th[data-column=bleu4]")
    number = heading.evaluate("cell => cell.cellIndex")
    heading.locator(".sort").click()
    for block in ("entry", "control", "reported"):
        figures = [float(figure) for figure in column(page, number, block)]
        assert figures == sorted(figures, reverse=True)
    assert sorted(column(page, 0)) == sorted(entries)
    page.keyboard.press("Enter")
    expect(heading).to_have_attribute("aria-sort", "ascending")
    assert column(page, number, "control") == sorted(column(page, number, "control"), key=float)
    assert set(column(page, 1, "control") + column(page, 1, "reported")) == {"–"}


def test_hiding_the_sorted_column_puts_the_rows_back_in_rank_order(site, open_page):
    page = open_page(site / "muse/index.html")
    by_rank = column(page, 0), column(page, 0, "control")
    page.locator("table.main th[data-column=bleu4] .sort").click()
    assert (column(page, 0), column(page, 0, "control")) != by_rank
    page.locator("[name=columns][value=bleu4]").dispatch_event("click")
    assert (column(page, 0), column(page, 0, "control")) == by_rank
    assert "sort" not in page.url


def test_a_few_columns_show_and_the_others_can_be_picked(site, open_page):
    page, spec = open_page(site / "muse/index.html"), load_task("muse").spec
    assert shown_columns(page) == spec.summary
    page.get_by_role("button", name="The paper's metrics").click()
    assert set(shown_columns(page)) == {"meaning", *spec.paper_scores}
    expect(page.get_by_role("button", pressed=True)).to_have_text("The paper's metrics")
    page.get_by_role("button", name="Main scores").click()
    page.get_by_text("Pick columns").click()
    page.get_by_role("checkbox", name="copy_rate").check()
    assert shown_columns(page) == [*spec.summary, "copy_rate"]
    assert page.locator("table.main .control td:visible").all_inner_texts()[6].startswith("100.00")
    follow(page.get_by_role("link", name="non_ocr"))
    assert shown_columns(page) == [*spec.summary, "copy_rate"]


def test_filters_hide_entries_and_back_keeps_every_choice(site, open_page):
    page = open_page(site / "muse/index.html")
    page.get_by_text("Pick columns").click()
    page.get_by_label("image", exact=True).uncheck()
    assert {"BART, caption only", "Pointer-generator"} <= set(column(page, 0))
    assert "ExMore" not in column(page, 0)
    page.get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name="copy_rate", exact=True).dblclick()
    before = column(page, 0), shown_columns(page)
    assert before[0][0] == "Transformer, caption only"
    follow(page.locator("table.main").get_by_role("link", name="Pointer-generator"))
    page.go_back()
    assert (column(page, 0), shown_columns(page)) == before
    page.reload()
    page.get_by_text("Pick columns").click()
    page.get_by_role("searchbox").fill("POINTER_gen")
    assert column(page, 0) == ["Pointer-generator"]
    expect(page.locator(".plot .entry:visible")).to_have_count(1)
    assert len(column(page, 0, "control")) == 9


def test_without_javascript_the_tables_are_whole_and_subsets_and_tracks_switch(site, open_page):
    page = open_page(site / "muse/index.html", java_script_enabled=False)
    expect(page.locator("table.main th[data-column=copy_rate]")).to_be_visible()
    copy = page.locator("table.main tbody.control tr").nth(1)
    whole = copy.inner_text()
    follow(page.get_by_role("link", name="The posts whose image has text in it"))
    assert "204 test items" in page.locator(".lead").inner_text()
    assert copy.inner_text() != whole
    follow(page.get_by_role("link", name="ISIC as published", exact=True))
    assert page.locator("table.main tbody.entry a").first.inner_text() == "Listener speaker"
    assert "the target's group is its cell" in page.inner_text(".lead")
    follow(page.get_by_role("link", name="The named track"))
    assert page.locator("table.main tbody.entry a").first.inner_text() == "Probes and a template"


@pytest.mark.parametrize("task", ["muse", "isic-cub50"])
def test_a_tap_gives_a_columns_meaning_in_its_metrics_words(site, open_page, task):
    page = open_page(site / task / "index.html", **PHONE)
    for name, score in describe(load_task(task), shown_columns(page)).items():
        page.locator(f"table.main th[data-column={name}] .about").tap()
        expect(page.locator(":popover-open")).to_contain_text(score.meaning)
        expect(page.locator(":popover-open")).to_be_in_viewport(ratio=1)
        page.touchscreen.tap(5, 5)
    targets = re.findall(r'popovertarget="([^"]*)"', page.content())
    assert len(targets) > 20
    assert all(page.content().count(f'id="{target}"') == 1 for target in targets)


def test_focus_is_never_behind_the_pinned_column(site, open_page):
    page = open_page(site / "muse/index.html", viewport=PHONE["viewport"])
    page.get_by_role("button", name="The paper's metrics").click()
    page.locator("table.main .about:visible").last.focus()
    for _ in range(24):
        page.keyboard.press("Shift+Tab")
        pinned, focused = page.locator("table.main thead .name").bounding_box(), page.locator(":focus").bounding_box()
        assert focused["x"] >= pinned["x"] + pinned["width"] - 1


def test_long_names_stay_different_and_what_an_entry_declares_is_shown(site, open_page):
    page = open_page(site / "isic-shapes/named.html")
    assert len({name for name in column(page, 0) if name.startswith("very-")}) == 2
    row = page.locator("table.main tr", has_text="Team 2 · 2026-01-02 · 7")
    assert row.get_by_role("link", name="The link of").get_attribute("href").endswith("/2")
    assert len({Row(f"{'long-' * 12}{end}", "entry", {}, "").label for end in "ab"}) == 2


def test_the_plot_has_every_entry_and_control_in_its_place(site, open_page):
    page = open_page(site / "muse/index.html")
    board = json.loads((site / "muse/results.json").read_text())
    places, figures = [], []
    for mark in page.locator(".scatter svg:visible g").all():
        box = mark.locator("circle, path").bounding_box()
        places.append((box["x"] + box["width"] / 2, -box["y"] - box["height"] / 2))
        figures.append(tuple(map(float, mark.locator("title").text_content().rpartition(": ")[2].split(", "))))
    rows = board["entries"] + board["controls"]
    assert sorted(figures) == sorted(
        tuple(round(r["scores"][s]["value"], 2) for s in ("bleu4", "meaning")) for r in rows
    )
    for axis in (0, 1):
        assert np.corrcoef(np.array(places)[:, axis], np.array(figures)[:, axis])[0, 1] > 0.9999
    expect(page.locator(".scatter svg:visible .control path")).to_have_count(len(board["controls"]))


def test_downloads_have_the_tasks_name_and_each_subsets_ranks(site, open_page):
    page = open_page(site / "muse/non_ocr.html")
    assert page.get_by_role("link", name="Download CSV").get_attribute("download") == "muse-results.csv"
    with (site / "muse/results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["task"] for row in rows} == {"muse"}
    ranks = {row["system"]: row["rank"] for row in rows if (row["kind"], row["subset"]) == ("entry", "non_ocr")}
    systems = re.findall(r"entries/(\w+)", page.inner_html("table.main .entry"))
    assert ranks == dict(zip(systems, column(page, 1), strict=True))
    entries = json.loads((site / "muse/results.json").read_text())["entries"]
    points = dict.fromkeys(["strong_model", "strong_model_no_image"], "None")
    assert {entry["system"]: str(entry["subset_ranks"]["non_ocr"]) for entry in entries} == ranks | points


def test_downloads_have_titles_and_teams(site):
    with (site / "isic-shapes/results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for records in (rows, json.loads((site / "isic-shapes/results.json").read_text())["entries"]):
        assert {one["team"] for one in records if one["system"].startswith("very-")} == {"Team 1", "Team 2"}
        assert {one["title"] for one in records if one["system"] == "s1_c_listener"} == {"Listener speaker"}


def test_a_board_opens_on_a_track_with_entries_and_a_new_title_needs_no_scoring(open_page, shapes_drawn):
    file_entry(Path(), "mine", partly_right(0.5), uses=["image", "issue-name"], size={"layers": 2})
    cli("leaderboard", "build")
    file_entry(Path(), "mine", partly_right(0.5), uses=["image", "issue-name"], title="My system")
    assert "Scoring" not in cli("leaderboard", "build").stderr
    page = open_page(Path("leaderboard/site/index.html").absolute())
    expect(page.locator(".verdict")).to_contain_text("My system is the only entry")
    follow(page.locator("header").get_by_role("link", name="isic-shapes"))
    assert column(page, 0) == ["My system"]


def test_titles_that_look_alike_get_their_names(open_page, shapes_drawn):
    for name, title in {"a": "Mine", "b": "mine", "c": "oracle", "d": "a", "e": "Ours"}.items():
        file_entry(Path(), name, partly_right(0.5), title=title)
    cli("leaderboard", "build")
    page = open_page(Path("leaderboard/site/isic-shapes/named.html").absolute())
    assert column(page, 0) == ["Mine (a)", "mine (b)", "oracle (c)", "a (d)", "Ours"]
    expect(page.locator(".verdict")).to_contain_text("Mine (a) and mine (b) both have")
    follow(page.get_by_role("table").first.get_by_role("link", name="mine (b)"))
    expect(page.locator("h1")).to_have_text("mine (b)")
