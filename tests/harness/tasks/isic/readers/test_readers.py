import tomllib
from unittest import mock

import pytest
from hypothesis import given, strategies as st

import isicbench
from helpers import CASES, ROOT, values
from isicbench import load_task
from isicbench.running.prompting.conversation import prompt_for
from isicbench.tasks.isic.readers.attribution import target
from isicbench.tasks.isic.readers.bird_language import BirdLanguage
from isicbench.tasks.isic.readers.table_language import TableLanguage
from isicbench.tasks.isic.readers.window import part_and_aspect
from isicbench.tasks.isic.split import IsicItem
from validity import figures, reader

WORDS = tomllib.loads((ROOT / "benchmark/isicbench/tasks/isic/readers/bird_words.toml").read_text())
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
        ("The bird's wing color is **black**.", "wing_color=black"),
        ("The wing strikes me as being mostly black.", "wing_color=black"),
        ("The colour of the bird's throat would best be called yellow.", "throat_color=yellow"),
        ("- **Wings:** Grey\n- **Belly:** White", "belly_color=white wing_color=grey"),
        ("It spreads its wings\nRed is a fine colour", ""),
        ("Its back is a warm reddish brown.", "back_color=rufous"),
        ("This is a Yellow-breasted Chat.", ""),
        ("Its wings are black against the blue sky.", "wing_color=black"),
        ("The bill is orange, while the legs seem pink.", "bill_color=orange leg_color=pink"),
        ("Unlike the others, which have black wings, it has brown wings.", "wing_color=brown"),
        ("Its legs are orange, in contrast to the grey legs of the others.", "leg_color=orange"),
        ("Its back is olive, in contrast to its white belly.", "back_color=olive belly_color=white"),
        ("Group B has red crowns. They have black bills. Group A has grey ones.", "bill_color=grey"),
        ("The target and the others in its group have a red crown.", "crown_color=red"),
        ("What sets it apart from the black-throated distractors is its white throat.", "throat_color=white"),
        ("This crow has a black bill. The gull has a yellow bill.", "bill_color=black"),
        ("The crown is blue. Females have a brown crown.", "crown_color=blue"),
        ("This is a female with a brown crown. Males have a blue crown.", "crown_color=brown"),
        ("## Others\n- Wings: grey\n\n## Target\n- Wings: brown", "wing_color=brown"),
        ("| | Others | Target |\n|-|-|-|\n| Belly | black | white |", "belly_color=white"),
        ("| Bird | Bill |\n|-|-|\n| Target | red |\n| Distractor 1 | black |", "bill_color=red"),
        ("The bill may look black, but is grey.", "bill_color=grey"),
        ("The wing isn't purple; it's black.", "wing_color=black"),
        ("The wings are black. Actually, they are blue.", "wing_color=blue"),
        ("Is the throat white? I cannot tell whether the belly is yellow.", ""),
        ("It has a red crown and a black bill. Answer: the black bill.", "bill_color=black"),
        ("It has a red crown and a black bill.\nAnswer: the crown", "crown_color=red"),
        ("a long bill, about the length of its head", "bill_length=about_the_same_as_head"),
        ("The bill: short in Group A, long in Group B.", "bill_length=shorter_than_head"),
        ("The target, the crows and the auklets have short bills.", "bill_length=shorter_than_head"),
        ("Tell it from the birds below by its red crown; their crowns are black.", "crown_color=red"),
        ("A red crown.\n\n| Bird | How it differs |\n|-|-|\n| Crow | black crown |", "crown_color=red"),
        ("| Part | How it differs |\n|-|-|\n| Crown | red |", "crown_color=red"),
        ("The target and the other buntings in Group A have a blue crown.", "crown_color=blue"),
        ("A red crown.\n\n**How the rest differ**\nThey have grey backs.", "crown_color=red"),
        ("Bird 1 has a white belly, but the target's is yellow.", "belly_color=yellow"),
        ("The others are brown, and lack its orange bill.", "bill_color=orange"),
        ("A black bill, short and conical.", "bill_color=black bill_length=shorter_than_head bill_shape=cone"),
        ("It has a black bill and long, pink legs.", "bill_color=black leg_color=pink"),
        ("A black bill and curved, sharp claws.", "bill_color=black"),
        ("Same grey back as the others.", "back_color=grey"),
        ("Underparts: It is pale; they are blue.", ""),
        ("I was wrong to say that the bill was black.", ""),
        (
            "Red streaks run down the belly, the crown and nape are grey.",
            "belly_color=red belly_pattern=striped crown_color=grey nape_color=grey",
        ),
        ("A red crown.\n\n| Group B bird | Look |\n|-|-|\n| Crow | black crown |", "crown_color=red"),
        ("None of the others has a red nape; most have a black one.", "nape_color=red"),
        ("a conical finch bill", "bill_shape=cone"),
        ("Crown color: the target has a black head.", "crown_color=black"),
        ("The bill color is hidden by green leaves.", ""),
        ("bright yellow underparts", "belly_color=yellow breast_color=yellow"),
        ("all black, from bill to tail", "bill_color=black under_tail_color=black upper_tail_color=black"),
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


@given(st.lists(st.sampled_from([word for word in KNOWN_WORDS if len(word) < 8]) | st.sampled_from(["red", "wings"])))
def test_the_fast_path_for_plain_captions_changes_no_claim(words):
    caption, read = " ".join(words), BIRDS._claims.__wrapped__  # without its cache
    with mock.patch.object(target, "is_plain", lambda _: False):
        slow = read(caption)
    assert read(caption) == slow


def test_the_claim_reader_on_held_out_human_captions(real_data):
    assert reader.human_captions() == figures.stored()["claims"]["rows"][0]


def test_the_claim_reader_on_a_models_held_out_captions():
    assert reader.model_captions(BIRDS) == figures.stored()["claims"]["rows"][1]


def test_the_claim_reader_on_held_out_chat_replies():
    rows = reader.chat_replies(BIRDS)
    assert rows == figures.stored()["claims"]["rows"][2:]
    right, read, labelled = (sum(row[count] for row in rows) for count in ("right", "read", "labelled"))
    assert right / read >= 0.95
    assert right / labelled >= 0.92


@pytest.mark.parametrize("path", sorted((ROOT / "tests/data/birds").glob("*.jsonl")), ids=lambda path: path.stem)
def test_true_claims_in_any_wording_are_read_as_true(real_data, path):
    scores = values(isicbench.score(path, metrics="claims", partial=True))
    assert (scores["answered"], scores["accuracy"], scores["false_claims"]) == (100, 100, 0)


def test_an_image_may_be_named_without_its_folder(real_data):
    texts = isicbench.validate(ROOT / "tests/data/birds/file-name.json", partial=True).texts
    assert {item.partition("/")[0] for item in texts} == {"001.Black_footed_Albatross"}


def test_a_hooked_seabird_bill_is_hooked(real_data):
    split = load_task("isic-cub50").split()
    item = next(item for item, image, issue in split.pairs() if "hooked_seabird" in split.true_values(image, issue))
    assert (
        isicbench.score({item: "It has a hooked bill."}, metrics="claims", partial=True).scores["accuracy"].value == 100
    )


def test_texts_that_name_no_part_are_counted_in_a_warning(real_data, capsys):
    ids = load_task("isic-cub50").split().ids[:10]
    for bare, warned in ((2, False), (3, True)):
        texts = {item: "Black." if place < bare else "The wings are dark." for place, item in enumerate(ids)}
        isicbench.score(texts, metrics="claims", partial=True)
        assert (f"{bare} of 10 texts name no body part" in capsys.readouterr().err) == warned


@pytest.mark.parametrize(("issue", "word"), [("has_under_tail_color", "red"), ("has_bill_length", "short")])
def test_the_default_prompt_asks_for_a_sentence_that_both_readers_understand(issue, word):
    item = IsicItem("an id", None, issue, question=load_task("isic-cub").question(issue))
    answer = prompt_for(item, item.default_prompt()).rpartition(": ")[2].replace("...", word)
    assert set(BIRDS.claims(answer)) == {issue} <= BIRDS.addressed(answer)


def test_a_value_of_something_else_in_the_picture_is_no_claim():
    result = isicbench.score(CASES / "tasks/door.jsonl", CASES / "tasks/door", metrics="claims")
    assert [record["claims"].get("door color") for record in result.by_item()] == [["red"], None, ["green"], ["red"]]


@pytest.mark.parametrize(
    ("caption", "claims"),
    [
        ("The sky is blue and green. The door is red.", {"door color": {"red"}}),
        ("a blue wooden front door", {"door color": {"blue"}}),
        ("I think the target is blue.", {"door color": {"blue"}}),
        ("The others have red doors. The target's is green.", {"door color": {"green"}}),
        ("The property is door color, which is red for the target.", {"door color": {"red"}}),
        ("The property is has chimney, and for the target it is no.", {"has_chimney": {"no"}}),
        ("The property is the chimney: the target has no chimney.", {"has_chimney": {"no"}}),
        ("Has chimney? No.", {"has_chimney": {"no"}}),
        ("Females, in group B.", {"sex": {"female"}, "ward": {"group b"}}),
    ],
)
def test_the_reader_of_a_table_knows_what_a_value_is_said_of(caption, claims):
    values = {"door color": ["red", "green", "blue"], "sex": ["female", "male"], "ward": ["group a", "group b"]}
    assert TableLanguage({**values, "has_chimney": ["yes", "no"]}, {}).claims(caption) == claims


@pytest.mark.parametrize("unit", ["red wings, ", "the crow ", "unlike the others (", "| a ", "answer: ", "{", " "])
def test_a_text_that_loops_is_read(unit):
    assert BIRDS.claims(f"A blue crown.\n{unit * 5_000}")["has_crown_color"] == {"blue"}
