"""The site in headless Chromium. Any console error or outside request fails a test; see `open_page`."""

import re
import shutil
from pathlib import Path
from urllib.parse import urljoin, urlparse

import pytest
from playwright.sync_api import expect

from helpers import ROOT, cli, file_entry, partly_right, serving_folder
from isicbench import load_task
from isicbench.board.submitted import SubmissionFile

MARKUP = '</script></td>"><img src=x onerror=alert(1)> {{ 7 * 7 }}\u2028'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The real board, and an entry that is full of markup."""
    root = tmp_path_factory.mktemp("board")
    for folder in ("submissions", "leaderboard/results"):
        shutil.copytree(ROOT / folder, root / folder)
    header = {
        "system": MARKUP,
        "description": MARKUP,
        "url": "javascript:alert(1)",
        "uses": [MARKUP],
        "run": {"a": MARKUP},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ISICBENCH_HOME", str(root / "home"))
        file_entry(root, "markup", {item: text + MARKUP for item, text in partly_right(0.5).items()}, **header)
        cli("leaderboard", "build", "--root", root)
    return root / "leaderboard/site"


def column(page, number, block="entry"):
    rows = page.locator(f"table.main tbody.{block} tr:not(.divider):visible")
    return rows.evaluate_all(f"rows => rows.map(row => row.cells[{number}].firstChild.textContent)")


def gaps(page):
    figures = [float(text) for text in page.locator("#examples .figure").all_inner_texts()]
    return [round(first - second, 1) for first, second in zip(figures[::2], figures[1::2], strict=True)]


@pytest.mark.slow
def test_every_link_leads_to_a_file_of_the_site(site):
    for page in site.rglob("*.html"):
        for link in re.findall(r'(?:href|src)="([^"]*)"', page.read_text()):
            target = urlparse(urljoin(page.as_uri(), link))
            assert target.scheme == "file"
            assert Path(target.path).is_file()
            assert Path(target.path).is_relative_to(site)


@pytest.mark.parametrize("colours", ["light", "dark"])
def test_every_kind_of_page_fits_a_phone(site, open_page, colours):
    page = open_page(site / "index.html", viewport={"width": 360, "height": 700}, color_scheme=colours)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == (colours == "light")
    for path in [site / "index.html", *site.glob("*/*.html"), site / "muse/entries/exmore.html"]:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_column_sorts_by_number_by_mouse_and_keyboard_and_the_blocks_stay_apart(site, open_page):
    page = open_page(site / "muse/index.html")
    entries = column(page, 0)
    heading = page.locator("table.main th[data-score=bleu4]")
    number = heading.evaluate("cell => cell.cellIndex")
    heading.get_by_role("button").click()
    for block in ("entry", "control", "reported"):
        figures = [float(figure) for figure in column(page, number, block)]
        assert figures == sorted(figures, reverse=True)
    assert sorted(column(page, 0)) == sorted(entries)
    page.keyboard.press("Enter")
    expect(heading).to_have_attribute("aria-sort", "ascending")
    assert column(page, number, "control") == sorted(column(page, number, "control"), key=float)
    assert set(column(page, 1, "control") + column(page, 1, "reported")) == {"–"}


def test_filters_hide_entries_in_the_tables_and_the_plot(site, open_page):
    page = open_page(site / "muse/index.html")
    page.get_by_label("image", exact=True).uncheck()
    assert {"bart_text", "pointer_generator", "transformer"} <= set(column(page, 0))
    assert "exmore" not in column(page, 0)
    page.get_by_role("searchbox").fill("POINTER")
    assert column(page, 0) == ["pointer_generator"]
    expect(page.locator(".plot .entry:visible")).to_have_count(1)
    assert len(column(page, 0, "control")) == 9


def test_subsets_and_tracks_switch_without_javascript(site, open_page):
    page = open_page(site / "muse/index.html", java_script_enabled=False)
    copy = page.locator("table.main tbody.control tr").nth(1)
    whole = copy.inner_text()
    page.get_by_role("link", name="ocr", exact=True).click()
    assert "204 test items" in page.locator(".lead").inner_text()
    assert copy.inner_text() != whole
    page.get_by_role("link", name="isic-cub50").click()
    assert page.locator("table.main tbody.entry a").first.inner_text() == "s1_c_listener"
    page.get_by_role("link", name="named").click()
    assert page.locator("table.main tbody.entry a").all_inner_texts() == ["probe_template"]


def test_the_browser_sorts_searches_and_keeps_long_ids_under_a_sub_path(site, open_page):
    texts = SubmissionFile.read(ROOT, "submissions/reference/muse/exmore.jsonl").texts
    beyond_a_float = next(post for post in texts if post.isdigit() and int(float(post)) != int(post))
    of_19_digits = next(post for post in texts if post.find("_") == 19)
    with serving_folder(site.parent) as address:
        page = open_page(f"{address}/site/muse/examples.html#first=exmore&second=transformer")
        expect(page.get_by_role("status")).to_have_text("352 of 352 items")
        assert [abs(gap) for gap in gaps(page)] == sorted(map(abs, gaps(page)), reverse=True)
        page.get_by_label("Order").select_option("second")
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("#examples li")).to_have_count(80)
        assert gaps(page) == sorted(gaps(page))
        for post in (beyond_a_float, of_19_digits):
            page.get_by_role("searchbox").fill(post)
            page.reload()
            expect(page.locator("#examples .id")).to_have_text([post])
            assert page.locator(".said").first.text_content() == texts[post]


def test_markup_stays_text(site, open_page):
    page = open_page(site / "isic-shapes/named.html")
    page.locator("table.main").get_by_role("link", name="</script>").click()
    assert page.locator("h1").text_content() == page.locator(".lead").text_content() == MARKUP
    expect(page.locator("dl")).to_contain_text("javascript:alert(1)")
    expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
    page.get_by_role("link", name="Browse its predictions").click()
    assert page.locator(".said").first.text_content().endswith(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_with_data_adds_images_gold_and_marks_and_a_plain_build_removes_them(open_page, shapes_drawn):
    split = load_task("isic-shapes").split()
    image = split.images[-1]
    (color,), (size,) = (split.true_values(image, issue) for issue in ("color", "size"))
    file_entry(Path(), "mine", partly_right(1) | {f"{image}#color": f"a {size} {color} thing"})
    cli("leaderboard", "build", "--with-data", "--out", "site")
    page = open_page(Path("site/isic-shapes/examples.html").absolute())
    page.get_by_role("searchbox").fill(f"{image}#color")
    expect(page.locator("#examples mark.earned")).to_have_text([color] * 2)
    expect(page.locator("#examples mark.lost")).to_have_text([size] * 2)
    expect(page.locator(".gold")).to_contain_text([color, split.captions(image)[0]])
    expect(page.locator("img")).to_have_js_property("naturalWidth", 32)
    expect(page.locator(".banner")).to_contain_text("local use only")
    cli("leaderboard", "build", "--out", "site")
    assert not list(Path("site").rglob("*.png"))
