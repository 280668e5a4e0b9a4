import pytest
from bs4 import BeautifulSoup

import isicbench
from helpers import MARKUP, cli, control_texts, partly_right, write_jsonl
from isicbench import load_task


def html_of(shown):
    return BeautifulSoup(shown._repr_html_(), "html.parser")


@pytest.fixture
def shown(shapes_drawn):
    task = load_task("isic-puzzles-mini")
    file = write_jsonl("mine.jsonl", control_texts(task, "oracle"), system=MARKUP)
    return {
        "task": task,
        "split": task.split(),
        "item": task.split().items(["image", "value-partition"])[0],
        "pool": load_task("isic-shapes").split().items(["image", "value-partition", "issue-name"])[0],
        "post": load_task("muse-mini").split().items(["caption"])[0],
        "result": isicbench.score(file, by="issue"),
        "comparison": isicbench.compare(file, "s0"),
        "table": isicbench.table([file], baseline="s0"),
    }


def test_reprs_are_one_short_line_and_the_html_has_the_pictures(shown):
    for one in [*shown.values(), isicbench.validate("mine.jsonl"), isicbench.table(paper="muse-1")]:
        assert len(repr(one)) < 220
        assert "\n" not in repr(one)
    assert (repr(shown["split"]), len(shown["split"])) == ("<Split isic-puzzles-mini test: 120 items>", 120)
    assert "solved 100.00" in repr(shown["result"])
    assert "issue='color', 8" in repr(shown["pool"])
    pictures = {name: len(html_of(one).select("img[src^='data:image/jpeg']")) for name, one in shown.items()}
    assert {name: count for name, count in pictures.items() if count} == {"task": 5, "split": 5, "item": 10, "pool": 11}
    assert "100.00 (100.00 to 100.00)" in html_of(shown["result"]).text
    assert html_of(shown["table"]).b.text == "100.00"


def test_in_a_browser_a_name_stays_text_and_the_pictures_load(shown, open_page, tmp_path):
    (tmp_path / "cells.html").write_text("<meta charset=utf-8>" + "".join(one._repr_html_() for one in shown.values()))
    page = open_page(tmp_path / "cells.html")
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 31
    assert page.inner_text("body").count("<img src=x onerror=alert(1)>") == 3


def test_a_missing_image_or_unprepared_data_does_not_break_a_cell(tmp_path):
    assert not html_of(load_task("muse")).img
    cli("new-task", "posts", "--kind", "explanation")
    for image in tmp_path.glob("posts/images/*"):
        image.unlink()
    assert html_of(load_task("posts").split()).text.count("(no image)") == 5
    assert "posts" in html_of(load_task("posts")).text


def test_data_frames_have_a_row_for_each_figure():
    first, second = partly_right(0.5), partly_right(0.2)
    result = isicbench.score(first, metrics="claims", by="issue")
    frame = result.to_pandas().set_index(["subset", "score"])
    assert len(frame) == 5 * 4
    assert frame.loc["issue=size", "accuracy"]["low"] == result.slices["size"].scores["accuracy"].low
    table = (
        isicbench.table({"one": first, "other": second}, baseline="other").to_pandas().set_index(["system", "score"])
    )
    compared = isicbench.compare(first, second).to_pandas().set_index("score")
    assert table.loc["one", "resolution"]["difference"] == compared.loc["resolution", "value"] > 0
