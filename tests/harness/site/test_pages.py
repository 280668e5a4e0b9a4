"""The site in headless Chromium. Any console error or outside request fails a test; see `open_page`."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import urljoin, urlparse

import pytest
from playwright.sync_api import expect

from helpers import CASES, MARKUP, PHONE, REPOSITORY, ROOT, cli, control_texts, file_entry, follow
from isicbench import load_task
from validity import figures

KINDS_OF_PAGE = [
    *("index", "boards", "validation", "isic-cub/index", "muse/index", "muse/ocr", "muse/examples"),
    *("muse/entries/exmore", "muse/entries/exmore.val", "muse/entries/copy", "isic-cub50/entries/s0_transformer.seed1"),
    *("isic-cub50/index", "isic-cub50/gallery", "isic-shapes/named", "isic-shapes/gallery", "isic-shapes/examples"),
]


def entries_of(site, task, track):
    return [one for one in json.loads((site / task / "results.json").read_text())["entries"] if one["track"] == track]


@pytest.mark.slow
def test_every_link_leads_to_a_file_of_the_site_or_of_the_repository_or_to_a_paper(site):
    outside = set()
    for page in site.rglob("*.html"):
        for kind, link in re.findall(r'(href|src)="([^"]*)"', page.read_text()):
            target = urlparse(urljoin(page.as_uri(), link))
            if target.scheme != "file":
                assert kind == "href"
                outside.add(link)
                continue
            path = site / target.path
            assert path.is_file()
            assert path.is_relative_to(site)
            assert not target.fragment or "=" in target.fragment or f'id="{target.fragment}"' in path.read_text()
    files = {link for link in outside if link.startswith(f"{REPOSITORY}/blob/HEAD/")}
    assert len(files) >= 4
    assert all((ROOT / urlparse(link).path.partition("HEAD/")[2]).is_file() for link in files)
    papers = {load_task(name).paper.url for name in ("muse", "isic-cub50")}
    assert outside - files == {REPOSITORY, f"{REPOSITORY}/1", f"{REPOSITORY}/2", *papers}


def test_every_page_fits_a_phone(site, open_page):
    page = open_page(site / "index.html", **PHONE)
    for path in [*site.glob("*.html"), *site.glob("*/*.html"), *site.glob("isic-shapes/entries/*.html")]:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


@pytest.mark.parametrize("name", KINDS_OF_PAGE)
def test_no_kind_of_page_has_a_serious_barrier(site, open_page, barriers, name):
    page = open_page(site / f"{name}.html")
    if name.endswith("examples"):
        expect(page.locator("#examples li").first).to_be_visible()
    assert not barriers(page)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"  # it is dark now


@pytest.mark.full
@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_no_page_at_all_has_a_serious_barrier(site, open_page, barriers, options):
    page, found = open_page(site / "index.html", **options), []
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        found += barriers(page)
    assert not found


def test_the_accessibility_check_finds_a_barrier(site, open_page, barriers):
    page = open_page(site / "boards.html")
    page.locator("h1").evaluate("heading => heading.style.color = '#222'")
    assert [fault.split(", ")[1][:20] for fault in barriers(page)] == ["dark: color-contrast"]


def test_the_front_page_says_who_leads_by_how_much_and_whether_that_is_real(site, open_page):
    page = open_page(site / "index.html", java_script_enabled=False)
    boards = (("isic-puzzles", "all", "solved"), ("isic-cub50", "mention", "resolution"), ("muse", "all", "meaning"))
    for (task, track, score), card in zip(boards, page.locator(".leaders section").all(), strict=True):
        first, second = [entry for entry in entries_of(site, task, track) if entry["rank"]][:2]
        best, next_best = (entry["scores"][score]["value"] for entry in (first, second))
        said = card.locator(".verdict").inner_text()
        assert f"leads with {best:.2f} on {score}, {best - next_best:.2f} ahead of" in said
        assert ("The lead is real" if second["rank"] > 1 else "The lead could be chance") in said
        expect(card.locator(".plot .entry")).to_have_count(5)
    assert "gets 97.50 on the paper's alignment F1, which beats every entry" in page.inner_text("main")
    assert "beat every entry on resolution too: species_prior (31.68), oracle" in page.inner_text("main")
    assert "beat most entries on meaning too: complaint" in page.inner_text("main")
    assert not re.search(r"\bval\b|digest|isic-vqa|No entry yet", page.inner_text("main"))
    follow(page.get_by_role("link", name="All boards"))
    assert re.search(r"no entry yet.*digest.*muse val", page.inner_text("main"), re.DOTALL)


def test_an_entrys_page_agrees_with_the_ranks_and_shows_its_extremes(site, open_page):
    page = open_page(site / "index.html")
    entries = [entry for entry in entries_of(site, "muse", "all") if entry["rank"]]
    beats, beaten_by = set(), set()
    for entry in entries:
        page.goto((site / f"muse/entries/{entry['system']}.html").as_uri())
        assert page.inner_text(".headline").startswith(f"Rank {entry['rank']} of {len(entries)}")
        tied = sum(other["rank"] == entry["rank"] for other in entries) - 1
        assert re.findall(r"shared with (\d+) more", page.inner_text(".headline")) == ([str(tied)] if tied else [])
        losers, winners = (re.findall(r"entries/(\w+)", page.inner_html(part)) for part in ("#beats", "#beaten-by"))
        assert len(winners) == entry["rank"] - 1
        beats |= {(entry["system"], loser) for loser in losers}
        beaten_by |= {(winner, entry["system"]) for winner in winners}
    assert beats == beaten_by != set()

    cli("score", ROOT / "submissions/reference/isic-shapes/s1.jsonl.gz", "--items", "items.jsonl")
    with Path("items.jsonl").open() as lines:
        own = {item["id"]: item["resolution"] for item in map(json.loads, lines)}
    page.goto((site / "isic-shapes/entries/s1.html").as_uri())
    shown = [own[item] for item in page.locator(".items .id").all_inner_texts()]
    assert [f"{value:.2f}" for value in shown] == page.locator(".items .figure").all_inner_texts()
    assert (len(shown), shown[0], shown[3]) == (6, max(own.values()), min(own.values()))
    item = page.locator(".items .id").first.inner_text()
    page.locator(".items .id").first.click()
    expect(page.locator("#examples .id")).to_have_text([item])


def test_the_validation_page_and_the_docs_give_the_stored_figures(site, open_page):
    page, stored = open_page(site / "validation.html"), figures.stored()
    rows = stored["meaning"]["rows"]
    table = [figures.heading(rows[0]["scores"]), *(figures.line(row, rows[0]["scores"]) for row in rows)]
    docs = (ROOT / "docs/metrics.md").read_text()
    assert "\n".join(table) in docs
    for row in rows:
        line = page.get_by_role("rowheader", name=row["label"].replace("`", ""), exact=True).first.locator("..")
        assert float(line.locator("td").nth(1).inner_text().split()[0]) == row["scores"]["meaning"][0]
    for row in stored["claims"]["rows"]:
        assert f"| {row['label']} | {row['labelled']} | {row['read']} | {row['right']} |" in docs
        assert f"{row['labelled']}\t{100 * row['right'] / row['read']:.1f}" in page.inner_text("main")
    assert "has not been checked against labelled claims" in page.inner_text("main")


def test_markup_stays_text(site, open_page):
    page = open_page(site / "isic-shapes/named.html")
    follow(page.locator("table.main").get_by_role("link", name="</script>"))
    assert page.locator("h1").text_content() == page.locator(".lead").text_content() == MARKUP
    expect(page.locator("#about")).to_contain_text("javascript:alert(1)")
    expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
    follow(page.get_by_role("link", name="Browse its predictions"))
    assert page.locator(".said").first.text_content().endswith(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_task_of_ones_own_leads_and_gets_no_other_readers_evidence(open_page):
    cli("new-task", "own")
    cli("leaderboard", "build", "--task", "own")
    page = open_page(Path("leaderboard/site/index.html").absolute())
    assert not re.search("bird|CUB|MORE", page.inner_text("main"))
    follow(page.get_by_role("link", name="The whole table"))
    follow(page.get_by_role("link", name="How it was validated"))
    account = page.locator("section:has(:target)").inner_text()
    assert "has not been checked" in account
    assert "bird" not in account


def test_an_entrys_page_gives_its_rank_on_each_subset(site, open_page):
    entries = [entry for entry in entries_of(site, "muse", "all") if entry["rank"]]
    ranks = next(entry["subset_ranks"] for entry in entries if entry["system"] == "exmore")
    page = open_page(site / "muse/entries/exmore.html")
    shown = re.findall(rf"(\w+): rank (\d+) of {len(entries)}", page.inner_text("#subset-ranks"))
    assert {subset: int(rank) for subset, rank in shown} == ranks != {}
    follow(page.locator("#subset-ranks").get_by_role("link", name="non_ocr"))
    expect(page.locator("h1")).to_contain_text("non_ocr")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_a_plots_label_is_nearest_to_its_own_mark(site, open_page, options):
    page = open_page(site / "index.html", **options)
    distances = """svg => [...svg.querySelectorAll("g text")].map((label) => {
        const box = label.getBBox();
        const to = (group) => {
            const mark = group.querySelector("circle, path").getBBox();
            const [x, y] = [mark.x + mark.width / 2, mark.y + mark.height / 2];
            const across = Math.max(box.x - x, x - box.x - box.width, 0);
            return Math.hypot(across, Math.max(box.y - y, y - box.y - box.height, 0));
        };
        return [label.textContent, to(label.parentElement), Math.min(...[...svg.querySelectorAll("g")].map(to))];
    })"""
    labels = [label for plot in page.locator(".scatter svg:visible").all() for label in plot.evaluate(distances)]
    assert len(labels) > 10
    assert not [text for text, own, nearest in labels if nearest < own - 0.5]


@pytest.mark.slow
def test_no_starters_placeholder_is_published():
    cli("new-task", "own")
    cli("new-system", "mine")
    cli("run", "--system", "mine", "--task", "own", "--no-score", "--out", "submissions/mine.jsonl")
    file_entry(Path(), "script", control_texts("own", "oracle"), description="What it is.")
    cli("leaderboard", "build", "--task", "own")
    pages = {path.name: path.read_text() for path in Path("leaderboard/site").rglob("*.html")}
    assert not [name for name, page in pages.items() if "Say here" in page]
    assert all("No description was given." in pages[name] for name in ("mine.html", "script.html"))


def test_the_pages_of_an_own_explanation_task_say_nothing_of_sarcasm(open_page):
    manifest = shutil.copytree(CASES / "tasks/metaphors", Path("metaphors")) / "task.toml"
    manifest.write_text(f'metrics = ["rewrite", "bleu", "rouge"]\nranking = "rewrite"\n{manifest.read_text()}')
    file_entry(Path(), "mine", control_texts("metaphors", "copy"), uses=["caption", "image"])
    cli("leaderboard", "build", "--task", "metaphors", "--with-data")
    site = Path("leaderboard/site").absolute()
    pages = [site / "index.html", *(site / "metaphors").rglob("*.html")]
    assert len(pages) > 10
    assert not [path.name for path in pages if re.search(r"sarcas|iron[yi]|\bposts?\b", path.read_text(), re.I)]
    page = open_page(site / "metaphors/examples.html")
    expect(page.locator("#examples")).to_contain_text("reference 2: Good grip.")
