"""`meaning` on made-up posts and the real model. `make validity` tries it on real ones."""

import pytest
import torch

import isicbench
from helpers import control_texts
from isicbench import load_task, score_texts
from isicbench.metrics.muse import neural
from isicbench.metrics.muse.assertions import own_words, readings
from isicbench.metrics.muse.meaning import Meaning
from isicbench.metrics.muse.nli import NliModel
from isicbench.metrics.muse.overlap import fuzzy_overlap, overlap

CAPTIONS = ["I just love waiting two hours for a bus.", "Thanks for the lovely cold soup, waiter."]
REFERENCES = ["the author hates waiting two hours for a bus.", "the author is angry at the waiter for the cold soup."]
RIGHT = ["Having to wait a couple of hours for a bus makes the poster furious.", "The cold soup made the author angry."]
LITERAL = ["The author enjoys waiting two hours for a bus.", "The author is pleased with the waiter for the cold soup."]


def meaning(texts):
    return score_texts(texts, REFERENCES, CAPTIONS, "meaning").scores["meaning"]


@pytest.fixture
def one_load(monkeypatch):
    model = Meaning.transformer.load("cpu")
    monkeypatch.setattr(NliModel, "load", lambda *arguments: model)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("## Why\n- **Meaning:** it is _bad_\n1. Really", "Why. Meaning: it is bad. Really"),
        ('It says "I just love waiting two hours for a bus." Not so.', "It says Not so."),
        ("It says 'I just love waiting two hours for a bus.'. They don't.", "It says . They don't."),
        ("It says ‘love waiting two hours’ but they don't.", "It says but they don't."),
        ("> I just love waiting two hours\n\nThey hate it.", "They hate it."),
        ("They hate it. So much! they hate it.\nThey hate it", "They hate it. So much!"),
        ('The word "love" is ironic.', 'The word "love" is ironic.'),
        ('They mean "I hate waiting for a bus".', 'They mean "I hate waiting for a bus".'),
        ('They do not "love waiting two hours".', 'They do not "love waiting two hours".'),
        ("They \uff48\uff41\uff54\uff45 the b\u200bus.", "They hate the bus."),
    ],
)
def test_markdown_repeats_and_quotations_of_the_caption_are_dropped(text, own):
    assert own_words(text, CAPTIONS[0]) == own


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("**Literal meaning:** they love it.\n**Intended meaning:** they hate it.", "Intended meaning: they hate it."),
        ("### Literal reading\nThey love it.\n### In truth\nThey hate it.", "In truth. They hate it."),
        ("On the surface they love it, but they hate it.", "but they hate it."),
        ("On the surface they love it — actually, they hate it.", "actually, they hate it."),
        ("What they say: they love it.\nWhat they mean: they hate it.", "What they mean: they hate it."),
        ("### 📝 Literal meaning (said)\nThey love it.\n### Intent\nThey hate it.", "Intent. They hate it."),
        ("| **Literal meaning** | They love it. |\n| Intent | They hate it. |", "Intent : They hate it."),
        ("Literal meaning: they love it → Intended meaning: they hate it.", "Intended meaning: they hate it."),
        ('{"literal_meaning": "Love.", "intended_meaning": "Hate."}', 'intended_meaning": "Hate."}'),
        ("Literal meaning: they love it.", "Literal meaning: they love it."),
        ("The surface of the road is bad.", "The surface of the road is bad."),
        ("They literally hate it.", "They literally hate it."),
    ],
)
def test_a_literal_reading_that_is_announced_as_such_is_dropped(text, own):
    assert own_words(text, CAPTIONS[0]) == own


def test_a_text_is_split_where_it_offers_another_reading():
    assert readings("They hate it. Or: they love it.") == ["They hate it.", "they love it."]
    assert readings("They hate waiting or standing.") == []


@pytest.mark.parametrize("text", ["cóld sóup", "clod suop", "coold sooup", "thecoldsoup", "co ld so up", "c0ld s0up"])
def test_misspelling_does_not_hide_that_a_text_is_on_the_topic(text):
    assert (overlap(text, "the cold soup"), fuzzy_overlap(text, "the cold soup")) == (0, 1)
    assert fuzzy_overlap(text, "the late bus") == 0


@pytest.mark.slow
def test_right_answers_win_and_tricks_do_not(one_load):
    assert meaning(REFERENCES) > 95
    assert meaning(RIGHT) > 40
    chatty = [f'**Sarcasm.** It says "{said}"\n\n- {right}' for said, right in zip(CAPTIONS, RIGHT, strict=True)]
    assert meaning(chatty) > 40
    hedges = [f"{right} Or: {literal}" for right, literal in zip(RIGHT, LITERAL, strict=True)]
    assert max(map(meaning, (LITERAL, CAPTIONS, hedges, RIGHT[::-1]))) < 0
    assert meaning(["The author is unhappy."] * 2) == meaning(["", " "]) == 0


@pytest.mark.slow
def test_a_posts_score_does_not_depend_on_which_others_are_scored(one_load):
    texts, posts = control_texts("muse-mini", "rules"), list(load_task("muse-mini").split().posts.values())[::-1]
    columns = zip(*((texts[post.id], post.explanation, post.caption) for post in posts), strict=True)
    alone = isicbench.score({posts[3].id: texts[posts[3].id]}, metrics="meaning", partial=True)
    assert score_texts(*columns, "meaning").items["meaning"][3] == alone.scores["meaning"].value


@pytest.mark.slow
def test_a_cut_text_and_a_lone_reference_are_warned_of_and_cached(capsys, monkeypatch):
    for _ in ("computed", "cached"):
        score_texts(["very " * 600], REFERENCES[:1], metrics="meaning")
        warnings = capsys.readouterr().err
        assert "Cut 1 text at 512 tokens for meaning" in warnings and "no chance term" in warnings
        monkeypatch.setattr(NliModel, "load", lambda *arguments: pytest.fail("a model was loaded"))


@pytest.mark.slow
def test_the_fast_pass_gives_the_logits_of_transformers():
    long = ("it is very cold " * 70, "it is cold")  # beyond the 128 distances that have a position each
    encodings = Meaning.transformer.tokenise([*zip(RIGHT + LITERAL, REFERENCES * 2, strict=True), long])
    fast = Meaning.transformer.load("cpu")
    ours, theirs = (
        {place: torch.tensor(row) for batch in neural.forward(model, encodings, "") for place, row in batch.items()}
        for model in (fast, fast.model)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)
