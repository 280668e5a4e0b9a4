"""What raters see of a caption, and what their answers mean."""

import pytest
from hypothesis import given, strategies as st

from isicbench.study.blinding import blinded
from isicbench.study.choices import labels, meant
from isicbench.tasks.isic.readers.table_language import TableLanguage


def without_a_reader(text, choices=()):
    return blinded(text, choices, lambda form: None)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It’s Red-brown,\n2.5 cm (or 10%)... Ёж!", "it's red-brown 2.5 cm or 10% ёж"),
        ("It is -5 degrees, or –5, or −5, or -$5.", "it is -5 degrees or –5 or −5 or -$5"),
        ("**A-**, (A+), C#; F##.", "a- a+ c# f##"),
        ('"1/2", 50%, .5, 5–10, 3:1, #1, km/h', "1/2 50% .5 5–10 3:1 #1 km/h"),
        ("# Answer\n- dark_blue -- I think--yes", "answer dark blue i think yes"),
    ],
)
def test_only_the_marks_of_style_go(text, shown):
    assert without_a_reader(text) == shown


@pytest.mark.parametrize("choices", [["(5, 10]", "[5, 10)"], ["5'", '5"', "5"], ["*", "**", "?"], ["mW", "MW"]])
def test_captions_that_state_different_choices_stay_different(choices):
    assert [without_a_reader(f"It is {one}.", choices) for one in choices] == [f"it is {one}" for one in choices]


LANGUAGE = TableLanguage({"hat": ["no", "yes"], "beard": ["no", "yes"], "grade": ["A", "A-", "-5", "5"]}, {})


def test_punctuation_stays_where_a_claim_hangs_on_it():
    assert blinded("Hat? No. Beard? Yes.", [], LANGUAGE.claims) == "hat? no. beard? yes"
    assert blinded("No hat. Grade A-.", [], LANGUAGE.claims) == "no hat grade a-"


@given(st.lists(st.sampled_from(["Hat", "beard", "No", "not", "A", "A-", "-5", "5", "is", *",.?:-()\n"]), max_size=12))
def test_no_caption_claims_anything_else_once_blinded(pieces):
    text = " ".join(pieces)
    assert LANGUAGE.claims(blinded(text, ["A", "A-", "-5", "5"], LANGUAGE.claims)) == LANGUAGE.claims(text)


CHOICES = ["-5", "5", "dark_blue", "x_1", "x 1", "_", "mW", "MW"]


def test_each_label_means_its_own_choice():
    assert [meant(label, CHOICES) for label in labels(CHOICES)] == [[choice] for choice in CHOICES]
    assert labels(CHOICES)[2] == "dark blue"


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        *((typed, ["-5"]) for typed in ("\u2060-5", "−5", "'-5", "-5.0")),
        ("Dark_Blue", ["dark_blue"]),
        ("mw", ["mW", "MW"]),
        ("+5", []),
    ],
)
def test_an_answer_as_a_spreadsheet_leaves_it(answer, found):
    assert meant(answer, CHOICES) == found
