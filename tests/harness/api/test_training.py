"""`data export --format messages`, `isicbench.reward`, and entries that were trained against a score."""

import base64
import json
import shutil
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, QuietHandler, cli, control_texts, file_entry, listening, write_jsonl
from isicbench import InputError, load_task
from isicbench.metrics.neural.meaning import Meaning


def exported(task, *options, out="runs/data.jsonl"):
    cli("data", "export", task, "--format", "messages", "--out", out, *options)
    return list(map(json.loads, Path(out).read_text().splitlines()))


def as_sent(row):
    """The conversation before its answer, with each image as the bytes of its file."""
    images = (base64.b64encode(Path(path).read_bytes()).decode() for path in row["images"])
    return [
        [turn["role"], *(part.get("text") or next(images) for part in turn["content"])] for turn in row["messages"][:-1]
    ]


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("muse-mini", {"shots": 2, "system_prompt": "Be brief."}),
        ("isic-puzzles-mini", {}),
        ("isic-puzzles-mini", {"partition": "images", "pool_images": 2}),
    ],
)
@pytest.mark.slow
def test_the_conversations_are_those_that_run_sends_and_the_answers_are_right(task, settings, shapes_drawn):
    sent = []

    class Handler(QuietHandler):
        def do_POST(self):
            turns = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            sent.append([[turn["role"], *contents(turn["content"])] for turn in turns])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "a"}}]}')

    def contents(content):
        parts = [{"text": content}] if isinstance(content, str) else content
        return [part.get("text") or part["image_url"]["url"].partition(",")[2] for part in parts]

    with listening(Handler) as address:
        isicbench.run("chat", task, "val", settings={"url": address, "model": "m", **settings}, metrics=None)
    rows = exported(task, "--split", "val", *(f"--set={name}={value}" for name, value in settings.items()))
    assert sorted(map(as_sent, rows)) == sorted(sent)
    answers = {row["id"]: row["messages"][-1]["content"][0]["text"] for row in rows}
    score = "rouge1" if task == "muse-mini" else "solved"
    assert isicbench.score(answers, task, "val", metrics=score).scores[score].value == 100
    assert Path("runs/data-images/.gitignore").exists()


def test_train_is_the_default_and_test_gets_no_answers_and_text_stays_a_string():
    import datasets

    assert {row["split"] for row in exported("muse-mini")} == {"train"}
    assert {row["messages"][-1]["role"] for row in exported("muse-mini", "--split", "test")} == {"user"}
    rows = exported("muse-mini", "--uses", "caption")
    assert "images" not in rows[0]
    assert [type(turn["content"]) for turn in rows[0]["messages"]] == [str, str]
    loaded = datasets.load_dataset("json", data_files="runs/data.jsonl", split="train", cache_dir="cache")
    assert loaded.to_list() == rows
    assert (
        "Choose from"
        in cli("data", "export", "muse-mini", "--format=messages", "--set=x=1", "--out=x", status=2).output
    )


def test_the_reward_is_the_items_score_for_every_form_of_a_completion():
    split = load_task("isic-puzzles-mini").split("val")
    item, partner = split.ids[:2]
    right, wrong = split.model_answer(item), split.model_answer(partner)
    completions = [
        right,
        wrong,
        [{"role": "assistant", "content": f"<think>{wrong}</think>{right}"}],
        [{"role": "assistant", "content": [{"type": "text", "text": f"{right}. {wrong}."}]}],
        [{"role": "assistant", "content": None}],
        wrong,
    ]
    reward = isicbench.reward("isic-puzzles-mini")
    given = reward(prompts=[""] * 6, completions=completions, id=[item] * 5 + [partner], trainer_state=None)
    assert given == [1, 0, 1, 0.5, 0, 1]
    assert reward.__name__ == "isicbench_solved"
    shapes = load_task("isic-shapes").split("val")
    fewer_is_better = isicbench.reward("isic-shapes", "val", score="false_claims")
    texts = [shapes.model_answer(shapes.ids[0]), "a red, green and blue shape"]
    best, worse = fewer_is_better(completions=texts, id=shapes.ids[:1] * 2)
    assert best == 0 > worse


def test_there_is_no_reward_on_test_even_where_the_splits_share_their_ids():
    reward, test_item = isicbench.reward("isic-puzzles-mini"), load_task("isic-puzzles-mini").split().ids[0]
    for call in (
        lambda: isicbench.reward("isic-puzzles-mini", "test"),
        lambda: reward(completions=["a"], id=[test_item]),
        lambda: reward(completions=["a"], id=[test_item], split=["test"]),
    ):
        with pytest.raises(InputError, match=r"no reward on test.*Choose from: train, val\."):
            call()
    with pytest.raises(InputError, match="column named id"):
        reward(completions=["a"])
    for unfit in ("puzzles", "pairs_solved", "claims_made"):
        with pytest.raises(InputError, match="Choose from: solved, answer_stated, alignment_p"):
            isicbench.reward("isic-puzzles-mini", score=unfit)

    task = load_task(shutil.copytree(CASES / "tasks/row-ids", "row-ids"))
    reward, val = isicbench.reward(task, score="rouge1"), task.split("val")
    columns = {"completions": [val.model_answer(val.ids[0])], "id": val.ids[:1]}
    assert reward(**columns, split=["val"]) == [1]
    with pytest.raises(InputError, match="Add a column named split"):
        reward(**columns)


@pytest.mark.slow
def test_the_reward_of_meaning_loads_its_model_once_and_says_what_it_costs(monkeypatch, capsys):
    loads, load = [], Meaning.load
    monkeypatch.setattr(Meaning, "load", lambda self: loads.append(1) or load(self))
    reward, split = isicbench.reward("muse-mini"), load_task("muse-mini").split("train")
    assert "--trained-against meaning" in capsys.readouterr().err
    for item in split.ids[:2]:
        right, wrong = reward(completions=[split.model_answer(item), "a photo of a dog"], id=[item] * 2)
        assert 1 >= right > 0.8 > 0.2 > wrong >= 0
    assert loads == [1]


def test_an_entry_that_was_trained_against_meaning_says_so_and_is_not_ranked_by_it():
    cli("new-task", "posts", "--kind", "explanation")
    texts = control_texts("posts", "copy")

    def scored(*scores):
        return isicbench.score(write_jsonl("mine.jsonl", texts, trained_against=scores), "posts", metrics="rouge1")

    assert scored().rankable
    assert scored("rouge1", "bertscore_f1").rankable
    result = scored("meaning")
    assert (result.rankable, result.trained_against) == (False, ["meaning"])
    assert (
        "not ranked: it was trained against meaning"
        in cli("score", "mine.jsonl", "--task=posts", "--metrics=bleu").stdout
    )
    with pytest.raises(InputError, match="Did you mean meaning"):
        scored("Meaning")

    cli("new-system", "system", "--kind", "python")
    run = "run", "--system", "system", "--task", "posts", "--metrics", "rouge1", "--json"
    assert not json.loads(cli(*run, "--trained-against", "meaning").stdout)["rankable"]
    assert "trained against meaning would be lost" in cli(*run, status=2).output
    assert "Choose from" in cli(*run, "--trained-against", "meanign", status=2).output
    Path("system/system.toml").write_text('trained_against = ["meaning"]\n' + Path("system/system.toml").read_text())
    assert not json.loads(cli(*run).stdout)["rankable"]


@pytest.mark.slow
def test_a_rule_based_reward_is_declared_and_keeps_its_rank_on_a_board():
    file_entry(Path(), "mine", control_texts("isic-puzzles-mini", "oracle"), trained_against=["solved"])
    cli("leaderboard", "build")
    result = isicbench.Result.load("leaderboard/results/isic-puzzles-mini/entries/mine.json")
    assert (result.rankable, result.trained_against) == (True, ["solved"])


def test_in_a_table_it_is_not_the_best_in_that_column(real_data):
    from dataclasses import replace

    from isicbench.api.baselines import baseline_runs
    from isicbench.metrics.selection import select
    from isicbench.scoring.runs import SystemRun
    from isicbench.scoring.tabulating import tabulate

    split = load_task("muse").split()
    runs = {name: baseline_runs(name, split)[0] for name in ("bart_context", "transformer", "pointer_generator")}
    best = runs["bart_context"]
    runs["bart_context"] = replace(best, header=replace(best.header, trained_against=["meaning"]))
    table = tabulate(
        {name: [SystemRun(one)] for name, one in runs.items()}, select(split, "meaning,rougeL"), ["all"], None
    )
    assert max(table.rows, key=lambda row: row.value("all", "meaning")) is table.rows[0]
    assert sum(table.is_best(row, "all", "meaning") for row in table.rows[1:]) == 1
    assert [table.is_best(table.rows[0], "all", name) for name in ("meaning", "rougeL")] == [False, True]
    assert "bart_context was trained against meaning" in isicbench.Table(table).render()
