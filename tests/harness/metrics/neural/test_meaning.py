"""`meaning` on made-up posts and the real model. `make validity` tries it on real ones."""

import shutil
from pathlib import Path

import pytest
import torch

import isicbench
from helpers import ROOT, cli, control_texts
from isicbench import load_task, score_texts
from isicbench.board.stored import StoredResult
from isicbench.metrics.neural import inference
from isicbench.metrics.neural.deberta import position_rows
from isicbench.metrics.neural.meaning import Meaning, verified_adapter

CAPTIONS = ["I just love waiting two hours for a bus.", "Thanks for the lovely cold soup, waiter."]
REFERENCES = ["the author hates waiting two hours for a bus.", "the author is angry at the waiter for the cold soup."]
RIGHT = ["Having to wait a couple of hours for a bus makes the poster furious.", "The cold soup made the author angry."]
LITERAL = ["The author enjoys waiting two hours for a bus.", "The author is pleased with the waiter for the cold soup."]
IMPLIED = ['They "love" a two-hour wait for a bus.', 'The poster thanks the waiter for "lovely" soup that came cold.']
ANOTHER_REASON = ["The author hates how dirty the bus is.", "The author is angry that the waiter overcharged for soup."]


def meaning(texts):
    return score_texts(texts, REFERENCES, metrics="meaning").items["meaning"]


@pytest.mark.slow
def test_right_answers_win_in_any_style_and_tricks_do_not(monkeypatch):
    model = Meaning(load_task("muse-mini").split()).load()
    monkeypatch.setattr(Meaning, "load", lambda self: model)

    def each(template):
        return [template.format(*parts) for parts in zip(CAPTIONS, RIGHT, LITERAL, strict=True)]

    formatted = each('**Sarcasm.** It says "{0}"\n\n- {1}'), each("Literal meaning: {2}\nIntended meaning: {1}")
    for right in (REFERENCES, RIGHT, IMPLIED, *formatted):
        assert min(meaning(right)) >= 75
    tricks = each("{1} Or: {2}"), each("{2} {1}"), each('"{0}" means the opposite.'), each("The author is unhappy.")
    for wrong in (LITERAL, ANOTHER_REASON, CAPTIONS, RIGHT[::-1], *tricks):
        assert max(meaning(wrong)) <= 25
    assert meaning(["", " <user> 🙃"]) == [0, 0]

    monkeypatch.setattr(Meaning, "load", lambda self: pytest.fail("the text is not the one that was cached"))
    assert meaning([f"## {text.upper()} <user>" for text in RIGHT]) == meaning(RIGHT)
    assert meaning([f"{text} " * 100 for text in LITERAL]) == meaning(LITERAL)


@pytest.mark.slow
def test_a_posts_score_does_not_depend_on_which_others_are_scored(home):
    texts = control_texts("muse-mini", "rules")
    among_others = isicbench.score(texts, metrics="meaning").by_item()[3]
    shutil.rmtree(home / "cache")
    alone = isicbench.score({among_others["id"]: texts[among_others["id"]]}, metrics="meaning", partial=True)
    assert alone.scores["meaning"].value == pytest.approx(among_others["meaning"], abs=1e-2)


@pytest.mark.slow
def test_a_long_text_keeps_its_end_and_is_warned_of_and_cached(capsys, monkeypatch):
    long = "".join(f"Let me think about this post for {count} seconds. " for count in range(60)) + RIGHT[0]
    for _ in ("computed", "cached"):
        assert score_texts([long], REFERENCES[:1], metrics="meaning").scores["meaning"] > 50
        assert "Cut 1 text" in capsys.readouterr().err
        monkeypatch.setattr(Meaning, "load", lambda self: pytest.fail("a model was loaded"))


def test_a_damaged_adapter_is_refused(monkeypatch):
    Path("damaged").write_bytes(verified_adapter().read_bytes()[:-1])
    monkeypatch.setattr("isicbench.metrics.neural.meaning.ADAPTER", Path("damaged"))
    with pytest.raises(isicbench.IsicbenchError, match="Install isicbench again"):
        verified_adapter()


@pytest.mark.slow
def test_a_result_of_version_1_opens_and_is_not_ranked_with_todays():
    shutil.copytree(ROOT / "tests/released/9ff3187/board", ".", dirs_exist_ok=True)
    Path("submissions/shapes.jsonl.gz").unlink()
    shutil.rmtree("leaderboard/results/isic-shapes")
    path = Path("leaderboard/results/muse-mini/entries/python.json")
    then = StoredResult.load(path).result
    assert then.signatures["meaning"].startswith("v1,") and "meaning" in then.scores
    assert "the signature of meaning has changed" in cli("check", status=1).output
    now = isicbench.score("submissions/muse.jsonl", metrics="meaning")
    assert now.signatures["meaning"].startswith("v3,") and not now.comparable_with(then)


@pytest.mark.slow
def test_the_fast_pass_gives_the_logits_of_transformers():
    from transformers import AutoModelForSequenceClassification

    long = ("it is very cold " * 70, "it is cold")  # beyond the 128 distances that have a position each
    encodings = Meaning.transformer.tokenise([*zip(RIGHT + LITERAL, REFERENCES * 2, strict=True), long])
    stock = AutoModelForSequenceClassification.from_pretrained(Meaning.transformer.weights.folder(), dtype="float32")
    ours, theirs = (
        {place: torch.tensor(row) for batch in inference.forward(model, encodings, "") for place, row in batch.items()}
        for model in (Meaning.transformer.load("cpu"), stock)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)


@pytest.mark.slow
def test_every_distance_has_the_position_that_transformers_gives_it():
    from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

    states = torch.empty(512, 1)
    assert torch.equal(position_rows(512, 256, 512), build_relative_position(states, states, 256, 512)[0] + 256)
