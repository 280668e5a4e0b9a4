import json
from pathlib import Path

import pytest
from PIL import Image

import isicbench
from helpers import cli, control_texts, file_entry, values
from isicbench import load_task
from isicbench.tasks.isic.answers import normalise, stated

ASKED = {
    "What is it?": ["Dogs", "dog", "a dog", "hot dog", "hot dogs", "cat"],
    "what is it?": ["dog"] * 6,  # another string, and only one cell
    "Is it #1?": ["yes", "yes", "yes", "no", "no", "no"],
}
ROWS = [
    (10 * image + number, image, question, answer)
    for number, (question, answers) in enumerate(ASKED.items())
    for image, answer in enumerate(answers)
]


def image_name(number):
    return f"COCO_val2014_{number:012d}.jpg"


@pytest.fixture
def vqa():
    Path("vqa").mkdir()
    questions = [{"question_id": number, "image_id": image, "question": text} for number, image, text, _ in ROWS]
    people = [{"answer": "unused", "answer_id": 1}]
    answers = [{"question_id": row[0], "multiple_choice_answer": row[3], "answers": people} for row in ROWS]
    Path("vqa/v2_OpenEnded_mscoco_val2014_questions.json").write_text(json.dumps({"questions": questions}))
    Path("vqa/v2_mscoco_val2014_annotations.json").write_text(json.dumps({"annotations": answers}))
    for number in range(6):
        Image.new("RGB", (8, 8), (40 * number, 0, 0)).save(f"vqa/{image_name(number)}")


def prepare(*settings, status=0):
    options = [word for setting in ("min_cell=2", *settings) for word in ("--set", setting)]
    return cli("data", "prepare", "isic-vqa", "--from", "vqa", *options, status=status).stderr


def cells():
    rows = load_task("isic-vqa").split().export()
    return {row["id"]: sorted(int(name[-5]) for name in row["value"]["cell"]) for row in rows}


@pytest.mark.parametrize(
    ("one", "other"),
    [("Two", "2"), ("the Puppies", "puppy"), ("benches", "bench"), ("men's ties", "man tie"), ("skis", "ski")],
)
def test_spellings_of_one_answer_are_the_same(one, other):
    assert normalise(one) == normalise(other)


def test_an_answer_is_stated_by_whole_words():
    assert stated("Two hot dogs on a bus, by a cathedral.", ["2", "dog", "hot dog", "cat", "bus"]) == {
        "2",
        "hot dog",
        "bus",
    }


def test_issues_are_exact_questions_and_cells_are_answers(vqa):
    prepare()
    assert load_task("isic-vqa").values == {"Is it %231?": ["no", "yes"], "What is it?": ["dog", "hot dog"]}
    assert cells()[f"{image_name(0)}#What is it?"] == [0, 1, 2]
    assert len(cells()) == 5 + 6
    assert "No question has two answers with 4" in prepare("min_cell=4", status=2)
    assert len(cells()) == 5 + 6
    prepare("yes_no=false")
    cli("data", "prepare", "isic-vqa", "--from", "vqa")
    assert len(cells()) == 5


def test_only_a_true_answer_beyond_chance_counts_and_yes_no_goes_unscored(vqa):
    prepare()
    for control in ("blind_template", "hedge"):
        assert values(isicbench.score(control_texts("isic-vqa", control)))["resolution"] == 0
    captions = ["two dogs", "a hot dog", "yes", "A hot dog.", "a dog and a hot dog", "no"]
    Path("coco.json").write_text(json.dumps([{"image_id": n, "caption": text} for n, text in enumerate(captions)]))
    resolution = (1 - 0.6) + (0 - 0.4) + 0 + (1 - 0.4) + (0.5 - 0.5)
    expected = {"resolution": 100 * resolution / 5, "accuracy": 50, "answered": 80, "false_claims": 40}
    assert values(isicbench.score("coco.json", "isic-vqa", metrics="answers")) == pytest.approx(expected)


def test_a_models_answers_make_the_cells_and_the_truth_still_scores(vqa):
    guesses = [{"question_id": row[0], "answer": "cat" if row[1] % 2 else "dog"} for row in ROWS]
    Path("results.json").write_text(json.dumps(guesses))
    prepare("answers=results.json")
    assert cells()[f"{image_name(0)}#What is it?"] == [0, 2, 4]
    assert load_task("isic-vqa").split().true_values(image_name(4), "What is it?") == ["hot dog"]
    Path("results.json").write_text(json.dumps(guesses[1:]))
    assert "results.json has no answer for 1 of 18" in prepare("answers=results.json", status=2)


def test_a_table_as_a_spreadsheet_saves_it(vqa):
    rows = [f"{answer};{image_name(image)};{question}" for _, image, question, answer in ROWS]
    Path("mine.csv").write_text("\r\n".join(["My café;;", "Value;Image;Issue", ";;", *rows]), "cp1252", newline="")
    prepare("table=mine.csv")
    from_table = load_task("isic-vqa").split().digest
    prepare()
    assert from_table == load_task("isic-vqa").split().digest
    Path("mine.csv").write_text("image,issue,value\n../up.jpg,a,b")
    assert "mine.csv:2: ../up.jpg must be a path below" in prepare("table=mine.csv", status=2)


def test_entries_are_ranked_within_one_digest(vqa):
    for size in (1, 2):
        prepare(f"min_cell={size}")
        for control in ("oracle", "hedge"):
            file_entry(Path(), f"{control}{size}", control_texts("isic-vqa", control))
        cli("leaderboard", "build")
    pages = [path.read_text() for path in Path("leaderboard/site/isic-vqa").glob("*.html")]
    assert sorted(("oracle1" in page, "hedge1" in page, "oracle2" in page) for page in pages) == [
        (False, False, True),
        (True, True, False),
    ]
    assert (
        "not checked: submissions/hedge1.jsonl: it is for another digest" in cli("check", "--task", "isic-vqa").stdout
    )


def test_the_real_slice(mirror):
    task = load_task("isic-vqa")
    task.prepare(mirror, images=False)
    assert {"bathroom", "bedroom", "kitchen", "living room"} <= set(task.values["What room is this?"])
    assert values(isicbench.score(control_texts("isic-vqa", "oracle")))["accuracy"] == 100
