import json
from pathlib import Path

import pytest
from PIL import Image

import isicbench
from helpers import cli, control_texts, file_entry, values
from isicbench import load_task
from isicbench.tasks.isic.readers.phrases import Phrases, normalise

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
    [
        ("Two", "2"),
        ("the Puppies", "puppy"),
        ("benches", "bench"),
        ("men's ties", "man tie"),
        ("skis", "ski"),
        ("1,000", "1000"),
        ("don't know", "dont know"),
    ],
)
def test_spellings_of_one_answer_are_the_same(one, other):
    assert normalise(one) == normalise(other)


def stated(caption, answers):
    return Phrases(zip(answers, answers, strict=True)).meanings(caption)


def test_answers_that_differ_in_meaning_stay_apart():
    answers = ["glass", "glasses", "short", "shorts", "1", "1000", "5", "-5"]
    assert [normalise(answer) for answer in answers] == answers
    assert stated("Glasses, and 1,000 shorts at -5.", answers) == {"glasses", "1000", "shorts", "-5"}
    assert stated("two glasses", ["glass", "cup"]) == {"glass"}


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
    rows = [f"{answer};{image_name(image)};{question}" for _, image, question, answer in ROWS if question[0] != "w"]
    Path("mine.csv").write_text("\r\n".join(["My café;;", "Value;Image;Issue", ";;", *rows]), "cp1252", newline="")
    prepare("table=mine.csv")
    from_table = load_task("isic-vqa").split().digest
    prepare()
    assert from_table == load_task("isic-vqa").split().digest
    Path("mine.csv").write_text("image,issue,value\n../up.jpg,a,b")
    assert "mine.csv:2: ../up.jpg must be a path below" in prepare("table=mine.csv", status=2)


def own_table(rows, *options, status=0, names=None):
    """Prepare from rows of (issue, value), each with an image of its own."""
    names = names or [f"i{number}.png" for number in range(len(rows))]
    lines = [f"{name},{issue},{value}" for name, (issue, value) in zip(names, rows, strict=True)]
    Path("table.csv").write_text("\n".join(["image,issue,value", *lines]), "utf-8")
    settings = ["--set", "table=table.csv", "--set", "min_cell=2"]
    return cli("data", "prepare", "isic-vqa", *settings, *options, status=status).stderr


def draw(*names, colour="red"):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (4, 4), colour).save(name)


TWO_CELLS = [("Colour?", colour) for colour in ("red", "red", "blue", "blue")]


@pytest.mark.parametrize(
    "distinct", [["b+", "b-", "o+"], ["-5", "20", "5"], ["ดี", "ดู"], ["काला", "कीला"], ["★", "★★"], ["< 5", "> 5"]]
)
def test_a_tables_distinct_values_stay_distinct(distinct):
    own_table([("Which?", value.upper()) for value in distinct * 2], "--no-images")
    assert load_task("isic-vqa").values == {"Which?": distinct}
    assert values(isicbench.score(control_texts("isic-vqa", "oracle")))["accuracy"] == 100


def test_spellings_of_one_text_are_one_and_rows_that_are_left_out_are_counted():
    rows = [
        *TWO_CELLS,
        ("colour?", "caf\xe9"),
        ("Colour?", "Cafe\u0301"),
        ("Colour?", "gren"),
        ("Size?", "big"),
        ("Size?", "big"),
    ]
    notes = own_table(rows, "--no-images")
    assert load_task("isic-vqa").values == {"Colour?": ["blue", "caf\xe9", "red"]}
    assert "Left out 3 rows: 2 whose question has no second answer" in notes
    assert "1 whose answer has fewer than 2 images" in notes


@pytest.mark.parametrize("last", ["blue", 'blue"'])
def test_an_open_quote_is_refused_with_its_line(last):
    assert "table.csv:3: " in own_table([("a", "red"), ("a", '"red'), ("a", "blue"), ("a", last)], status=2)


@pytest.mark.parametrize("folder", [".", "images"])
def test_a_namesake_does_not_stand_in_for_a_missing_image(folder):
    draw("old/i0.png", *(f"{folder}/i{number}.png" for number in (1, 2, 3)))
    assert "Could not find 1 image, such as i0.png" in own_table(TWO_CELLS)


def test_preparing_again_keeps_the_images_that_worked():
    draw("i0.png", "i1.png", "i2.png", "i3.png")
    own_table(TWO_CELLS)
    own_table(TWO_CELLS, "--no-images")
    draw("i0.png", colour="blue")
    Path("i3.png").write_bytes(b"no image")
    assert "i3.png is corrupt" in own_table(TWO_CELLS, status=2)
    assert {picture.open().getpixel((0, 0)) for picture in load_task("isic-vqa").split().pictures()} == {(255, 0, 0)}


def test_a_tables_own_ids_need_no_task_and_may_be_nested():
    own_table(TWO_CELLS, "--no-images")
    Path("nested.json").write_text(json.dumps({f"i{n}.png": {"colour?": row[1]} for n, row in enumerate(TWO_CELLS)}))
    assert values(isicbench.score("nested.json"))["resolution"] == 50


def test_many_values_get_sound_pools_from_one_shuffle():
    own_table([("Who?", f"p{number // 2}") for number in range(200)], "--no-images")
    split = load_task("isic-vqa").split()
    rows = list(split.export())
    for row in rows:
        cell, others = ([split.true_values(image, "Who?") for image in side] for side in row["value"].values())
        assert cell == [split.true_values(row["image"], "Who?")] * 2
        assert len(others) == 40 and cell[0] not in others
    assert len({tuple(row["value"]["distractors"]) for row in rows}) > 50


@pytest.mark.slow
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
