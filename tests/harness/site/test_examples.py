"""The example browser and the gallery, in headless Chromium."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from helpers import ROOT, cli, file_entry, follow, partly_right, serving_folder
from isicbench import load_task
from isicbench.board.submitted import SubmissionFile


def gaps(page):
    figures = [float(text) for text in page.locator("#examples .figure").all_inner_texts()]
    return [round(first - second, 1) for first, second in zip(figures[::2], figures[1::2], strict=True)]


def chosen(page):
    return [page.locator(f"select[name={name}]").input_value() for name in ("first", "second", "score")]


def labels_of(site, images, issue):
    """The true value of each of the images that a page shows, found by their content."""
    split = load_task("isic-shapes").split()
    names = {split.picture_of(image).path.read_bytes(): image for image in split.images}
    sources = images.evaluate_all("all => all.map(image => image.src.split('/site/').at(-1))")
    return [split.true_values(names[(site / source).read_bytes()], issue)[0] for source in sources]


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
        expect(page.locator("#examples > li")).to_have_count(80)
        assert gaps(page) == sorted(gaps(page))
        for post in (beyond_a_float, of_19_digits):
            page.get_by_role("searchbox").fill(post)
            page.reload()
            expect(page.locator("#examples .id")).to_have_text([post])
            assert page.locator(".said").first.text_content() == texts[post]


def test_the_browser_opens_on_the_track_that_one_comes_from(site, open_page):
    page = open_page(site / "isic-cub50/value.html")
    follow(page.get_by_role("link", name="Browse examples"))
    assert chosen(page) == ["s1_c_listener_value", "s1_c_h_value", "resolution"]
    page.goto((site / "isic-cub50/entries/s1_c_h_value.html").as_uri())
    follow(page.get_by_role("link", name="Browse its predictions"))
    assert chosen(page) == ["s1_c_h_value", "s1_c_listener_value", "resolution"]


def test_an_unknown_entry_is_named_and_the_skip_link_keeps_the_view(site, open_page):
    page = open_page(f"{(site / 'muse/examples.html').as_uri()}#first=gone&second=exmore")
    expect(page.get_by_role("status")).to_contain_text("no entry “gone”")
    expect(page.locator("#examples li")).to_have_count(0)
    page.locator("select[name=first]").select_option("transformer")
    expect(page.get_by_role("status")).to_have_text("352 of 352 items")
    page.get_by_role("link", name="Skip to the content").focus()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    page.reload()
    assert chosen(page) == ["transformer", "exmore", "meaning"]


def test_a_search_finds_either_apostrophe(site, open_page):
    texts = SubmissionFile.read(ROOT, "submissions/reference/muse/exmore.jsonl").texts
    straight = sum("isn't" in text.lower() for text in texts.values())
    page = open_page(f"{(site / 'muse/examples.html').as_uri()}#first=exmore&second=exmore&search=isn’t")
    assert straight
    expect(page.get_by_role("status")).to_have_text(f"{straight} of 352 items")
    (curly, _) = site.glob("isic-shapes/entries/very-*")
    page.goto(f"{(site / 'isic-shapes/examples.html').as_uri()}#first={curly.stem}&search=it's")
    expect(page.get_by_role("status")).to_have_text("1,600 of 1,600 items")


def test_the_browser_shows_an_items_cell_and_the_claims_that_were_read(site, open_page, shapes_drawn):
    page = open_page(f"{(site / 'isic-shapes/examples.html').as_uri()}#first=s1_c_listener&search=0007.png%23color")
    expect(page.locator("#examples > li")).to_have_count(1)
    (color,) = load_task("isic-shapes").split().true_values("test/0007.png", "color")
    expect(page.locator(".reading").first).to_have_text(f"Claims read: color: {color} ✓")
    assert labels_of(site, page.get_by_alt_text("its cell"), "color") == [color] * 6
    assert color not in labels_of(site, page.get_by_alt_text("distractors"), "color")


def test_the_gallery_is_public_for_shapes_only(site, open_page, shapes_drawn):
    page = open_page(site / "isic-cub50/index.html", java_script_enabled=False)
    follow(page.locator("main").get_by_role("link", name="Gallery"))
    expect(page.locator(".empty")).to_contain_text("--with-data")
    expect(page.locator("img")).to_have_count(0)
    follow(page.get_by_role("link", name="The gallery of isic-shapes"))
    scenes = page.locator("div.target").first.locator(".scene").all()
    assert len({scene.locator(".plain q").inner_text() for scene in scenes}) == 1
    for issue, scene in zip(load_task("isic-shapes").values, scenes, strict=True):
        (value,) = labels_of(site, scene.get_by_alt_text("target"), issue)
        assert labels_of(site, scene.get_by_alt_text("its cell"), issue) == [value] * 6
        assert value not in labels_of(site, scene.get_by_alt_text("distractors"), issue)
        assert value in scene.locator("q").all_inner_texts()[1]


def test_with_data_marks_words(open_page, shapes_drawn):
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
    expect(page.locator(".banner")).to_contain_text("local use only")


def test_with_data_shows_real_birds_and_a_plain_build_removes_them(open_page, barriers, real_data):
    for path in ("submissions/reference/isic-cub50/{}.jsonl.gz", "leaderboard/results/isic-cub50/entries/{}.json"):
        Path(path).parent.mkdir(parents=True)
        for system in ("s0", "s1_c_listener"):
            shutil.copy(ROOT / path.format(system), path.format(system))
    cli("leaderboard", "build", "--with-data", "--out", "site")
    page = open_page(Path("site/isic-cub50/index.html").absolute())
    follow(page.locator("main").get_by_role("link", name="Gallery"))
    expect(page.locator(".scene").first).to_contain_text("human captions mention the")
    expect(page.get_by_alt_text("target").first).not_to_have_js_property("naturalWidth", 0)
    assert not barriers(page)
    page.goto(Path("site/isic-cub50/examples.html").absolute().as_uri())
    expect(page.locator(".reading").first).to_contain_text(re.compile("Claims read: .+: .+ [✓✗]"))
    expect(page.get_by_alt_text("its cell").first).not_to_have_js_property("naturalWidth", 0)
    cli("leaderboard", "build", "--out", "site")
    assert not [*Path("site").rglob("*.jpg"), *Path("site").rglob("private")]


def test_a_subsets_board_keeps_its_subset_in_the_title_and_in_the_browser(site, open_page):
    page = open_page(site / "muse/ocr.html")
    assert page.title().startswith(page.inner_text("h1"))
    assert page.inner_text("h1") == "MuSE on MORE, subset ocr"
    follow(page.get_by_role("link", name="Browse examples"))
    expect(page.get_by_role("status")).to_have_text("204 of 352 items")
    page.locator("select[name=subset]").select_option("non_ocr")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("164 of 352 items")


def test_a_search_finds_the_issues_question(site, open_page):
    question = load_task("isic-shapes").question("size").text
    page = open_page((site / "isic-shapes/examples.html").as_uri())
    page.get_by_role("searchbox").fill(question)
    expect(page.get_by_role("status")).to_have_text("400 of 1,600 items")


def test_one_seed_that_stands_for_a_mean_is_labelled(site, open_page):
    page = open_page(site / "isic-cub50/entries/s0_transformer.seed1.html")
    expect(page.locator("h2", has_text="(seed 1 only)")).to_contain_text(["best items", "worst", "All scores"])
    page.goto((site / "isic-cub50/examples.html").as_uri())
    expect(page.locator("select[name=first] [value=s0_transformer]")).to_contain_text(re.compile(r"seed 0, one of \d"))
    expect(page.locator("select[name=first] [value=s0]")).not_to_contain_text("seed")
