import pytest
from hypothesis import given, strategies as st

from isicbench.metrics.neural.meaning import Meaning, plain_form
from isicbench.tasks.corpus import TextCorpus


@pytest.mark.parametrize(
    "alike",
    [
        ("He isn't glad of his bus.", "She isn't glad of her bus.", "They aren't glad of their bus."),
        ("He's hurt himself; it hit him.", "She’s hurt herself; it hit her.", "They're hurt themselves; it hit them."),
        ("He has none, he was late", "she has none, she was late.", "THEY HAVE NONE, THEY WERE LATE!!"),
        ("Angry at <user> for it.", "Angry at @user for it.", "Angry at < USER > for it.", "Angry at for it."),
        ("<user>'s train is late.", "Train is late."),
        ("## Why\r\n- **It is** _bad_ 😀", "Why. It is bad", "> why\n\n* it is `bad`."),
        ("The café is ｂａｄ.", "The cafe is b\u200bad."),
        ("", " \n", "<user> .", "🙃", "***"),
    ],
)
def test_gender_masks_case_and_markup_do_not_count(alike):
    assert len(set(map(plain_form, alike))) == 1


def test_all_else_stays():
    text = 'there is the shed, where "hertz" charged $2.50 (20%) at 10:30 for a well-known user; why? no.'
    assert plain_form(text) == text


def as_judged(text):
    return Meaning(TextCorpus([])).pairs(text, ["a reference"])[0].prediction


@given(
    st.lists(st.sampled_from(["the", "bus", "came", "late", "they", "hate", "it"]), min_size=4, unique=True),
    st.sampled_from([" ", ". ", ", ", "!\n"]),
    st.integers(2, 60),
)
def test_a_phrase_that_loops_is_read_once(words, between, copies):
    phrase = " ".join(words)
    assert as_judged(f"Well, {between.join([phrase] * copies)}. Sad.") == f"well, {phrase}. sad."


@pytest.mark.parametrize("text", ["it is very, very bad.", "they love the late bus. no, they hate the late bus."])
def test_emphasis_and_a_phrase_that_comes_back_later_stay(text):
    assert as_judged(text) == text


@given(st.text())
def test_any_text_becomes_one_line(text):
    assert len(plain_form(text).splitlines()) <= 1
