import csv
import gzip
import json
import re
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pytest

import isicbench
from helpers import EXAMPLE, ROOT, cli, control_texts, file_entry, git, partly_right
from isicbench import Score, load_task
from isicbench.board import updating
from isicbench.board.item_scores import word_credit
from isicbench.board.names import appearances
from isicbench.board.ranks import Ranking
from isicbench.board.state import Board
from isicbench.board.submitted import SubmissionFile
from isicbench.metrics.isic.mentions import Alignment
from isicbench.metrics.lexical.rouge import Rouge
from isicbench.metrics.selection import select
from isicbench.tasks.item import unit_of

pytestmark = pytest.mark.slow

HERE = Path()
VALUE = {"uses": ["image", "value-partition"]}


def build(*options, status=0):
    return cli("leaderboard", "build", *options, status=status).stderr


def stored_names():
    return sorted(path.stem for path in Path("leaderboard/results").glob("*/entries/*"))


def test_only_what_is_new_or_changed_is_scored(monkeypatch):
    first, second = (file_entry(HERE, name, partly_right(0.5)) for name in ("first", "second"))
    assert build().count("Scoring") == 2
    first.write_bytes(b"\xef\xbb\xbf" + first.read_bytes().replace(b"\n", b"\r\n"))
    assert "Scoring" not in build()
    file_entry(HERE, "first", partly_right(0.6))
    assert build().strip() == "Scoring submissions/first.jsonl: the file has changed."
    second.unlink()
    assert "whose submission is gone" in build()
    assert stored_names() == ["first"]
    monkeypatch.setattr(Alignment, "version", 2)
    assert "first.jsonl: the signature of alignment has changed" in build(status=3)  # CUB's controls need CUB


def test_every_bad_entry_is_named_and_the_old_site_stays():
    file_entry(HERE, "good", partly_right(0.5))
    build()
    before = Path("leaderboard/site/isic-shapes/named.html").read_bytes()
    file_entry(HERE, "short", dict(list(partly_right(0.5).items())[1:]))
    file_entry(HERE, "twin", partly_right(0.1), system="GOOD")
    file_entry(HERE, "sly", partly_right(0.1), system="oracle")
    Path("submissions/notes.txt").write_text("to do")
    Path("submissions/link.jsonl").symlink_to(EXAMPLE)
    Path("submissions/README.md").write_text("not an entry")
    errors = build(status=2)
    for cause in ("short.jsonl: the ids do not fit", "taken by submissions/good", "taken by a control", "notes.txt:1"):
        assert cause in errors
    assert "link.jsonl is a link" in errors
    assert "README" not in errors
    assert Path("leaderboard/site/isic-shapes/named.html").read_bytes() == before


def test_a_folder_with_other_files_is_never_replaced():
    Path("thesis").mkdir()
    Path("thesis/draft.tex").touch()
    assert "not a site that isicbench built" in build("--out", "thesis", status=2)
    assert Path("thesis/draft.tex").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("   ", "is blank"),
        ("\u3164\u200d", "is blank"),
        ("oracle\u200b", "taken by a control"),
        ("\u043eracle", "taken by a control"),
        ("ｇｏ\u00adｏｄ", "taken by submissions/good"),
    ],
)
def test_a_blank_or_look_alike_name_is_refused(name, cause):
    file_entry(HERE, "good", partly_right(0.5))
    file_entry(HERE, "sly", partly_right(0.1), system=name)
    assert cause in build(status=2)


def test_a_bad_name_that_has_a_stored_result_is_refused_too():
    file_entry(HERE, "sly", partly_right(0.1), system="oracle\u200b")
    source = SubmissionFile.read(HERE, "submissions/sly.jsonl")
    updating.score_file(source, source.submission()).save(HERE)
    assert "taken by a control" in build(status=2)
    assert "taken by a control" in cli("check", "--task", "muse", status=1).stdout


def test_distinct_names_in_any_script_stay_distinct():
    names = ["модель", "модели", "α-RSA", "a-RSA", "模型", "ไม้", "ไม่", "team 👩\u200d🔬", "résumé", "resume"]
    assert all(map(appearances, names))
    assert not any(appearances(one) & appearances(other) for one, other in combinations(names, 2))
    assert appearances("Бета") & appearances("БЕТА")
    assert appearances("oracIe") & appearances("oracle")
    assert not appearances("\u0301")


def would_be_added(folder):
    git("-C", folder, "add", "--all")
    return [Path(folder, name) for name in git("-C", folder, "diff", "--cached", "--name-only").split()]


def private_entry(root):
    """On a task from a folder, whose data is not ours to publish."""
    cli("new-task", "own")
    return file_entry(root, "mine", control_texts("own", "oracle"), task="own", **VALUE)


def test_a_killed_private_build_leaves_nothing_for_git_and_the_next_build_clears_it():
    private_entry(Path("board"))
    git("init", "--quiet", "board")
    dying = "from isicbench.site import examples; examples.word_credit = lambda *_: __import__('os')._exit(9)"
    command = ["leaderboard", "build", "--root", "board", "--task", "own", "--with-data"]
    assert subprocess.run([sys.executable, "-c", f"{dying}; import isicbench.__main__", *command]).returncode == 9
    assert list(Path("board").rglob("*.png"))
    assert not [path for path in would_be_added("board") if ".part" in str(path)]
    build("--root", "board", "--task", "own")
    assert not list(Path("board").rglob("*.png"))


def test_a_rebuild_keeps_the_hosts_files_and_git_never_sees_private_data():
    path = private_entry(HERE)
    git("init", "--quiet", "pages")
    Path("pages/CNAME").write_text("board.example")
    build("--out", "pages", "--task", "own")
    assert Path("pages/own/data/items.js") in would_be_added("pages")
    build("--out", "pages", "--task", "own", "--with-data")
    gold = r"true values|same answer as the target|✓|\\u2713"
    assert list(Path("pages").rglob("*.png"))
    assert re.search(gold, Path("pages/own/data/private/gallery.html").read_text())
    assert not [path for path in would_be_added("pages") if path.suffix == ".png" or re.search(gold, path.read_text())]
    path.unlink()
    build("--out", "pages", "--task", "own")
    assert Path("pages/CNAME").read_text() == "board.example"
    assert Path("pages/.git/HEAD").exists()
    assert not list(Path("pages").rglob("*mine*"))


def test_files_in_other_formats_and_for_other_splits_are_on_the_site():
    split = load_task("isic-shapes").split()
    coco = [{"image_id": image, "caption": split.captions(image)[0]} for image in split.images]
    Path("submissions").mkdir()
    Path("submissions/coco.json.gz").write_bytes(gzip.compress(json.dumps(coco).encode()))
    file_entry(HERE, "tuning", dict.fromkeys(load_task("isic-shapes").split("val").ids, "a red shape"))
    build()
    assert list(Board(HERE).entries["submissions/coco.json.gz"].texts) == sorted(split.ids)
    assert "entries/tuning.val.html" in Path("leaderboard/site/boards.html").read_text()
    assert "tuning" not in Path("leaderboard/site/isic-shapes/named.html").read_text()


@pytest.mark.parametrize("header", [VALUE, {}])
def test_ranks_come_from_the_p_values_of_compare(header):
    score = load_task("isic-shapes").spec.ranking["value" if header else "named"]
    assert score == "resolution"
    shares = {"best": 0.9, "close": 0.8975, "middle": 0.5, "twin": 0.5, "last": 0.1}
    paths = [file_entry(HERE, name, partly_right(share), **header) for name, share in shares.items()]
    build()
    ranking = Ranking(Board(HERE).entries_of("isic-shapes"), Score(score), "all", unit_of)
    assert [entry.result.system for entry in ranking.entries] == list(shares)
    assert ranking.ranks == [1, 1, 3, 3, 5]
    for first, second in ((0, 1), (1, 2), (2, 3)):
        expected = isicbench.compare(paths[first], paths[second], metrics=score).differences[score].p
        assert ranking.p(first, second) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("below_one", "ranks"),
    [
        ({(0, 1): 0.001}, [1, 2, 1, 1]),  # c and d, which nothing beats, are not demoted with b
        ({(0, 3): 0.02}, [1, 1, 1, 1]),  # above 0.05 / 3
        ({(0, 3): 0.016, (1, 3): 0.024, (2, 3): 0.06}, [1, 1, 1, 3]),
    ],
)
def test_a_rank_counts_the_entries_that_beat_it_after_holms_correction(below_one, ranks, monkeypatch):
    for name, share in {"a": 0.4, "b": 0.3, "c": 0.2, "d": 0.1}.items():
        file_entry(HERE, name, partly_right(share))
    build()
    monkeypatch.setattr(Ranking, "p", lambda self, *pair: below_one.get(pair, 1))
    assert Ranking(Board(HERE).entries_of("isic-shapes"), Score("resolution"), "all", unit_of).ranks == ranks


@pytest.mark.parametrize(("shares", "rank"), [((0.05, 0.4), 2), ((0.05, 0.95), 1)])
@pytest.mark.parametrize("good_seeds", [1, 2])
def test_seeds_that_disagree_buy_no_rank_where_each_of_them_loses(shares, rank, good_seeds):
    for seed in range(good_seeds):
        file_entry(HERE, f"good{seed}", partly_right(0.9 + seed / 200), system="good", run={"seed": seed})
    for seed, share in enumerate(shares):
        file_entry(HERE, f"noisy{seed}", partly_right(share), system="noisy", run={"seed": seed})
    build()
    ranking = Ranking(Board(HERE).systems_of("isic-shapes"), Score("resolution"), "all", unit_of)
    assert ranking.p(0, 1) > 0.05
    assert ranking.ranks == [1, rank]


def test_an_entry_with_the_issue_and_the_value_partition_is_listed_without_a_rank():
    file_entry(HERE, "fair", partly_right(0.1), uses=["image", "issue-name"], run={"sealed": True})
    file_entry(HERE, "told", partly_right(0.9), uses=["issue-name", "value-partition"])
    build()
    entries = json.loads(Path("leaderboard/site/isic-shapes/results.json").read_text())["entries"]
    assert {one["system"]: (one["rankable"], one["sealed"]) for one in entries} == {
        "fair": (True, True),
        "told": (False, False),
    }
    page = Path("leaderboard/site/isic-shapes/named.html").read_text()
    assert page.index("entries/fair.html") < page.index("Listed, not ranked") < page.index("entries/told.html")
    assert "give much of the answer away" in page


def test_a_new_metric_leaves_the_stored_neural_scores_alone(monkeypatch):
    monkeypatch.setattr(Rouge, "lexical", False)
    source = SubmissionFile.read(ROOT, "examples/muse-mini.jsonl")
    earlier, whole = (
        updating.score_file(source, source.submission(), metrics) for metrics in ("rouge", "bleu,rouge,rewrite")
    )
    monkeypatch.setattr(Rouge, "rows", lambda *arguments: pytest.fail("scored again"))
    again = updating.score_file(source, source.submission(), "bleu,rouge,rewrite", earlier=earlier)
    assert json.dumps(again.result.to_json()) == json.dumps(whole.result.to_json())
    monkeypatch.setattr(Rouge, "version", 2)
    with pytest.raises(pytest.fail.Exception, match="scored again"):
        updating.score_file(source, source.submission(), "bleu,rouge", earlier=earlier)


def test_a_word_is_marked_by_what_its_absence_does():
    split = load_task("isic-shapes").split()
    image = split.images[0]
    (color,), (size,) = (split.true_values(image, issue) for issue in ("color", "size"))
    (metric,) = select(split, "resolution").metrics
    assert word_credit(metric, "resolution", {f"{image}#color": f"a {size}\n{color}  thing"}) == [" -+ "]


def test_downloads_hold_the_figures_and_no_formula():
    path = file_entry(HERE, "a", partly_right(0.5), system="=1+1")
    build()
    expected = isicbench.score(path).scores["resolution"]
    with Path("leaderboard/site/isic-shapes/results.csv").open(encoding="utf-8-sig") as file:
        (row,) = (row for row in csv.DictReader(file) if (row["kind"], row["score"]) == ("entry", "resolution"))
    assert (row["system"], row["rank"], float(row["low"])) == ("'=1+1", "1", expected.low)
    (entry,) = json.loads(Path("leaderboard/site/isic-shapes/results.json").read_text())["entries"]
    assert entry["scores"]["resolution"] == vars(expected)


def test_the_real_board_builds_without_data_and_holds_every_system(monkeypatch):
    for folder in ("submissions", "leaderboard/results"):
        shutil.copytree(ROOT / folder, folder)
    monkeypatch.setattr(updating, "select", lambda *arguments: pytest.fail("something was scored"))
    assert build() == ""
    systems = json.loads(cli("systems", "--json").stdout)
    for task in ("isic-cub50", "isic-shapes", "muse", "isic-cub"):
        board = json.loads(Path(f"leaderboard/site/{task}/results.json").read_text())
        assert [control["system"] for control in board["controls"]] == load_task(task).spec.controls
        assert bool(board["reported"]) == (task != "isic-shapes")
        if task != "isic-cub":
            shipped = {name for name, system in systems.items() if task in system["ready"] and name[:4] != "vlm_"}
            shipped |= {"vlm_prompted"} if task != "isic-shapes" else set()  # no VLM has run on shapes
            shipped -= {"chat"}  # it is the user's own model
            assert shipped <= {entry["system"] for entry in board["entries"]}
    assert not list(Path("leaderboard/site").rglob("*.jpg"))


def test_a_reference_point_is_shown_as_model_written_and_changes_no_rank():
    file_entry(HERE, "mine", partly_right(0.3))
    point = file_entry(HERE, "strong", partly_right(1), run={"reference_point": True}, description="It is strong.")
    assert "not ranked: it is a model-written reference point" in cli("score", point, "--metrics", "lexical").stdout
    build()
    site = Path("leaderboard/site")
    entries = json.loads((site / "isic-shapes/results.json").read_text())["entries"]
    assert {entry["system"]: entry["rank"] for entry in entries} == {"mine": 1, "strong": None}
    assert '"strong","point","all"' in (site / "isic-shapes/results.csv").read_text("utf-8-sig")
    assert "Reference points: model-written, not ranked" in (site / "isic-shapes/named.html").read_text()
    assert "strong</a> (reference point)" in (site / "index.html").read_text()
