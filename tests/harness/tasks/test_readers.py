import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT
from isicbench import load_task
from isicbench.tasks.isic.birds import BirdLanguage
from isicbench.tasks.isic.window import part_and_aspect

WORDS = tomllib.loads((ROOT / "benchmark/isicbench/tasks/isic/bird_words.toml").read_text())
ISSUES = [
    *(f"has_{part}_color" for part in WORDS["window"]["parts"]),
    *(f"has_{part}_pattern" for part in ("wing", "belly", "breast")),
    "has_bill_shape",
    "has_bill_length",
]
VALUES = {issue: list(WORDS["claims"]["values"][part_and_aspect(issue)[1]]) for issue in ISSUES}
BIRDS = BirdLanguage(VALUES)
KNOWN_WORDS = [word for group in ("roles", "parts") for words in WORDS["claims"][group].values() for word in words]


def claimed(caption):
    return " ".join(sorted(f"{issue[4:]}={value}" for issue, found in BIRDS.claims(caption).items() for value in found))


@pytest.mark.parametrize(
    ("caption", "issues"),
    [
        ("a Black crown", "crown_color"),
        ("black on the crown", "crown_color"),
        ("black all over the crown", ""),
        ("black, on the crown", ""),
        ("the crown is black", ""),
        ("a black-tipped bill", ""),
        ("multi-colored primaries", "wing_pattern"),
        ("orange feet", "leg_color"),
        ("a grey tail", "under_tail_color upper_tail_color"),
        ("a long pointy black beak", "bill_color bill_length bill_shape"),
    ],
)
def test_the_window_classifier(caption, issues):
    assert " ".join(sorted(issue[4:] for issue in BIRDS.addressed(caption))) == issues


@pytest.mark.parametrize(
    ("caption", "claims"),
    [
        ("gray wings, a tan breast", "breast_color=buff wing_color=grey"),
        ("a short bill", "bill_length=shorter_than_head"),
        ("a bill that is longer than its head", "bill_length=longer_than_head"),
        ("white belly and breast", "belly_color=white breast_color=white"),
        ("black and white wings", "wing_color=black wing_color=white"),
        ("wings that are black and has a red crown", "crown_color=red wing_color=black"),
        ("Its crown is RED.", "crown_color=red"),
        ("the bird's crown and nape are red", "crown_color=red nape_color=red"),
        ("red crown and belly of white", "belly_color=white crown_color=red"),
        ("a red crown and large beak", "crown_color=red"),
        ("a red-winged bird", "wing_color=red"),
        ("white spots on its wings", "wing_color=white wing_pattern=spotted"),
        ("a belly with black stripes", "belly_color=black belly_pattern=striped"),
        ("a black tail", "under_tail_color=black upper_tail_color=black"),
        ("wings that are not black", ""),
        ("the wings aren't black but brown", "wing_color=brown"),
        ("no red crown and a white belly", "belly_color=white"),
        ("it does not have a black crown or a white belly", ""),
        ("neither black nor white wings", ""),
        ("a white eyebrow and a yellow eye ring", ""),
        ("black feathers, brown plumage and a white body", ""),
        ("a small black bird with wings", ""),
        ("among green leaves, wings spread", ""),
    ],
)
def test_the_claim_reader(caption, claims):
    assert claimed(caption) == claims


@given(st.fixed_dictionaries({}, optional={q: st.sets(st.sampled_from(vs), min_size=1) for q, vs in VALUES.items()}))
def test_a_template_claims_exactly_its_values(stated):
    assert BIRDS.claims(BIRDS.describe({issue: sorted(found) for issue, found in stated.items()})) == stated


@given(st.lists(st.sampled_from([*KNOWN_WORDS, "red", "long", "spots"]) | st.text(max_size=5), max_size=30))
def test_any_text_gives_known_values_whatever_its_case_and_spacing(words):
    words = [word for word in words if word.isascii()]
    caption, shouted = " ".join(words), "  ".join(words).upper()
    assert all(found and found <= set(VALUES[issue]) for issue, found in BIRDS.claims(caption).items())
    assert BIRDS.claims(shouted) == BIRDS.claims(caption)
    assert BIRDS.addressed(shouted) == BIRDS.addressed(caption) <= set(ISSUES)


@given(st.lists(st.sampled_from(KNOWN_WORDS), max_size=20))
def test_a_later_sentence_changes_no_earlier_claim(words):
    assert BIRDS.claims(f"the crown is red. {' '.join(words)}")["has_crown_color"] >= {"red"}


def test_the_claim_reader_on_held_out_captions(real_data):
    task = load_task("isic-cub")
    labelled = list(map(json.loads, (ROOT / "tests/data/claim_labels.jsonl").read_text().splitlines()[1:]))
    assert len(labelled) == 200
    assert {entry["image"] for entry in labelled} <= set(task.split("train").images)
    read, true = set(), set()
    for entry in labelled:
        caption = task.captions()[entry["image"]][entry["caption"]]
        for found, claims in ((read, task.language.claims(caption)), (true, entry["claims"])):
            found.update((entry["image"], issue, value) for issue in claims for value in claims[issue])
    # docs/metrics.md gives these counts; the aims are a precision of 95% and a recall of 85%.
    assert (len(read & true), len(read), len(true)) == (459, 464, 496)
