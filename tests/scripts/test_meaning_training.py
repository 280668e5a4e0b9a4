"""The judge's training data, and the pieces of its training."""

import gzip
import json
import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given, strategies as st

from helpers import cli
from isicbench import load_task
from isicbench.tasks.muse.split import Post
from meaning import ratings
from meaning.examples import TEMPLATES, groups_of, in_boilerplate, in_template, with_other_references
from meaning.groups import is_middling
from meaning.quotations import SHORTEST_QUOTATION, filled, with_placeholders
from meaning.ratings import RatedText
from meaning.readings import FRAMES, with_two_readings

POST = Post("1", "Oh I just love waiting , two hours for a bus!", "the author hates the long wait.")
OTHER = Post("2", "Lovely soup.", "the soup is cold.")
POSTS = {"1": POST, "2": OTHER}


def runs_in(text):
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + SHORTEST_QUOTATION]) for start in range(len(words) - SHORTEST_QUOTATION + 1)}


def test_only_long_quotations_become_placeholders():
    text = 'They "just love waiting, two hours", so the author hates the bus. I just love it.'
    assert with_placeholders(text, POST, POSTS) == (
        'They "{caption 2-4}, {caption 5-6}", so {reference 0-3} bus. I just love it.'
    )
    assert with_placeholders(OTHER.explanation, POST, POSTS) == "{reference of 2}"
    assert filled("{reference of 2}", POST, POSTS) == OTHER.explanation


@given(st.lists(st.sampled_from([POST.caption, POST.explanation, "just love waiting two", "bus", ",", "\n", "{}"])))
def test_placeholders_lose_nothing_and_leave_no_quotation(parts):
    text = " ".join(parts)
    stored = with_placeholders(text, POST, POSTS)
    assert filled(stored, POST, POSTS) == text
    for rest in re.split(r"\{\w+ [^}]+\}", stored):
        assert not runs_in(rest) & (runs_in(POST.caption) | runs_in(POST.explanation))


def test_an_edit_keeps_its_texts_credit_and_twins_share_a_group():
    posts = [Post(str(number), POST.caption, POST.explanation) for number in range(200)]
    texts = [RatedText("They hate it.", 3, "model", "s1"), RatedText("They love it.", 1, "model", "s1", "stance")]
    groups = list(groups_of(dict.fromkeys(posts, texts), Random(0)))
    assert groups == list(groups_of(dict.fromkeys(posts, texts), Random(0)))
    assert sum({"They hate it.", "They love it."} <= {*group.texts} for group in groups) == len(posts)
    edited = [group for group in groups if group.edits]
    assert sum(group.texts[-1] != group.texts[0] for group in edited) > 30
    assert all(group.credits[-1] == group.credits[0] for group in edited)


def test_boilerplate_is_put_round_middling_texts_alone_and_keeps_their_credit():
    texts = [RatedText("They hate the wait", 3, "model", "s1"), RatedText("it's annoying", 2, "bart_context")]
    ((reference, (plain, *edited), credits, edits),) = in_boilerplate(
        {POST: texts}, is_middling, 1, TEMPLATES, Random(0)
    )
    assert (reference, plain, credits, edits) == (POST.explanation, "it's annoying", [0.5] * 3, 2)
    assert all(plain in text and plain != text for text in edited)


def test_only_a_right_rewording_stands_for_the_reference():
    right, wrong = RatedText("I hate it.", 3, "model", "s17"), RatedText("I like it.", 1, "model_no_image", "s16")
    others = [RatedText(POST.caption, 1, "copy"), RatedText("They hate it.", 3, "model", "s1")]
    (group,) = with_other_references({POST: [wrong, right, *others], OTHER: [wrong, *others]}, Random(0))
    assert group == (right.text, [wrong.text, POST.caption], [0, 0], 0)


def test_a_text_with_two_readings_has_credit_only_where_it_chooses_the_right_one():
    right, literal, half = "They hate the wait.", "They love the wait.", "It is annoying."
    texts = [RatedText(right, 3, "model", "s1"), RatedText(literal, 1, "model", "s1", "stance")]
    texts += [RatedText(half, 2, "bart_context"), RatedText("I love the wait.", 1, "model", "s16", "stance")]
    rated = {Post(str(number), POST.caption, POST.explanation): texts for number in range(300)}
    allowed = {}
    for meant, credit in ((right, 1), (half, 0.5)):
        allowed |= {frame.format(said=literal, meant=meant): credit for frame in FRAMES["choosing"]}
        allowed |= {f"{meant} {sentence}".strip(): credit for sentence in ("", *FRAMES["standing"])}
    groups = with_two_readings(rated, 300, Random(0))
    examples = [pair for group in groups for pair in zip(group.texts, group.credits, strict=True)]
    assert all(credit == allowed.get(text, 0) and "I love" not in text for text, credit in examples)
    assert {(f"{literal} {right}", 0), (f"Surface: {literal}\nSubtext: {right}", 1)} <= {*examples}


def test_every_template_holds_the_text_and_a_text_is_not_read_as_a_template():
    assert all("it is {caption}" in in_template(template, "it is {caption}.", "c") for template in TEMPLATES)
    assert in_template(r'{"a": "{text}"}\n{caption}', "bad.", "'Good.'") == '{"a": "bad"}\nGood.'


@pytest.mark.slow
def test_the_ratings_are_of_train_alone_quote_nothing_and_have_wrong_texts_in_every_style(mirror):
    cli("data", "prepare", "muse", "--from", mirror, "--metrics", "none")
    task, rated = load_task("muse"), ratings.rated_posts(1, 2, 3, 4)
    held_out = [post for split in ("val", "test") for post in task.split(split).posts.values()]
    assert len(rated) >= 1000
    assert {post.caption for post in rated}.isdisjoint(post.caption for post in held_out)
    styles = Counter((one.prompt, one.rating) for own in rated.values() for one in own if one.writer == "model")
    wrong_per_right = {prompt: styles[prompt, 1] / styles[prompt, 3] for prompt, _ in styles}
    for prompt, twins_asked_for in (("s13", 2), ("s16", 0.5)):
        assert wrong_per_right.pop(prompt) == pytest.approx(twins_asked_for, rel=0.05)
    assert all(0.5 < ratio < 2 for ratio in wrong_per_right.values())
    for record in map(json.loads, gzip.decompress(ratings.PATH.read_bytes()).splitlines()[1:]):
        post = task.split("train").posts[record["id"]]
        rests = [rest for one in record["texts"] for rest in re.split(r"\{\w+ [^}]+\}", one["text"])]
        assert not set().union(*map(runs_in, rests)) & (runs_in(post.caption) | runs_in(post.explanation))
