"""Tasks from a user's tables."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from PIL import Image

import isicbench
from helpers import cli, control_texts, file_entry, values, write_jsonl
from isicbench import InputError, load_task
from isicbench.running.launch import launch
from isicbench.tasks.isic.readers.table_language import TableLanguage

VALUES = {
    "wing color": ["black and white", "blue", "red"],
    "tail_color": ["blue", "green", "red"],
    "color": ["blue", "red"],
    "Blood group?": ["A", "B", "B+", "B-"],
    "How many eggs?": ["-5", "0", "1,000", "21.0", "5"],
    "What is worn?": ["glass", "glasses", "hot_dog"],
    "สี?": ["ดี", "ดู"],
    "striped": ["no", "yes"],
    "Does the bird have a crest?": ["No", "Yes"],
    "Smiling": ["-1", "1"],
    "No_Beard": ["0", "1"],
    "Big_Nose": ["0.0", "1.0"],
    "Is the head spotted?": ["false", "true"],
    "Is the back spotted?": ["false", "true"],
}
LANGUAGE = TableLanguage(VALUES, {"red": ["crimson"], "striped": ["barred"]})


def claimed(caption):
    return sorted(f"{issue}={value}" for issue, own in LANGUAGE.claims(caption).items() for value in own)


@pytest.mark.parametrize(
    ("caption", "claims"),
    [
        ("Red wings and a blue tail.", ["tail_color=blue", "wing color=red"]),
        (
            "The wings are red and blue, and the tail is green",
            ["tail_color=green", "wing color=blue", "wing color=red"],
        ),
        ("a red and blue tail", ["tail_color=blue", "tail_color=red"]),
        ("**Wing colour:** crimson", ["wing color=red"]),
        ("a red bird with black and white wings", ["color=red", "wing color=black and white"]),
        ("It is blue on its tail.", ["tail_color=blue"]),
        ("green wings", []),
        ("The tail isn't red but blue.", ["tail_color=blue"]),
        ("a bird of group B-, with 1000 eggs", ["Blood group?=B-", "How many eggs?=1,000"]),
        ("A bird. It is A.", ["Blood group?=A"]),
        ("-5 or five", ["How many eggs?=-5", "How many eggs?=5"]),
        ("two hot dogs in glasses", ["What is worn?=glasses", "What is worn?=hot_dog"]),
        ("มันดูแดง", ["สี?=ดู"]),
        ("it has stripes, but no crest", ["Does the bird have a crest?=No", "striped=yes"]),
        ("A barred one without a smile.", ["Smiling=-1", "striped=yes"]),
        ("a spotted head, but the back is not spotted", ["Is the back spotted?=false", "Is the head spotted?=true"]),
        ("Yes.", []),
        ("- **Smiling:** No\n- Striped: yes\n- Beard: absent", ["No_Beard=1", "Smiling=-1", "striped=yes"]),
        ("Smiling? No. A crest is not visible.", ["Does the bird have a crest?=No", "Smiling=-1"]),
        ("Smiling, no beard", ["No_Beard=1", "Smiling=1"]),
        ("One without a beard is smiling.", ["No_Beard=1", "Smiling=1"]),
        ("No beard, smile, or stripes.", ["No_Beard=1", "Smiling=-1", "striped=no"]),
        ("no beard, smiling", ["No_Beard=1", "Smiling=1"]),
        ("not only striped but also smiling", ["Smiling=1", "striped=yes"]),
        ("I can't tell whether she is smiling.", []),
        ("He has a beard, and his nose is not big.", ["Big_Nose=0.0", "No_Beard=0"]),
        ("Its tail is long and blue.", ["tail_color=blue"]),
        ("blue wings that match its red tail", ["tail_color=red", "wing color=blue"]),
        ("a circle with no stripes that is red", ["color=red", "striped=no"]),
        ("I can't see a crest. There wasn't a beard.", ["Does the bird have a crest?=No", "No_Beard=1"]),
        ("The crest is not there. A beard cannot be seen.", ["Does the bird have a crest?=No", "No_Beard=1"]),
        (
            "Crest - no\nStripes: 0\nbeard-free",
            ["Does the bird have a crest?=No", "How many eggs?=0", "No_Beard=1", "striped=no"],
        ),
        ("It lacks a crest and stripes.", ["Does the bird have a crest?=No", "striped=no"]),
        ("The tail is green, not covered with red.", ["tail_color=green"]),
        ("The tail is anything but red. I don't think the wings are blue.", []),
        ("Both the wings and the tail are red.", ["tail_color=red", "wing color=red"]),
        ("It has long wings, and the tail is red.", ["tail_color=red"]),
        ("twenty-one eggs", ["How many eggs?=21.0"]),
        ("The tail is red instead of green.", ["tail_color=red"]),
    ],
)
def test_a_caption_claims_what_it_says(caption, claims):
    assert claimed(caption) == claims


@given(
    st.fixed_dictionaries(
        {}, optional={issue: st.sets(st.sampled_from(own), min_size=1) for issue, own in VALUES.items()}
    )
)
def test_a_description_is_read_back(stated):
    assert LANGUAGE.claims(LANGUAGE.describe({issue: sorted(own) for issue, own in stated.items()})) == stated


def test_an_issue_written_as_a_question_gets_a_grammatical_sentence():
    wings, tail = "What colour is the wing?", "Which colour is the tail?"
    language = TableLanguage({wings: ["red", "black"], tail: ["red", "black"]}, {})
    sentence = language.describe({wings: ["black"]})
    assert (sentence, language.claims(sentence)) == ("the wing colour is black", {wings: {"black"}})


@pytest.fixture
def shapes():
    cli("new-task", "My Shapes")
    return Path("My Shapes")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_only_the_truth_beats_chance_yes_no_included(shapes):
    for control in ("blind_template", "hedge"):
        assert values(isicbench.score(control_texts(shapes, control), shapes))["resolution"] == 0
    oracle = {item: text for item, text in control_texts(shapes, "oracle").items() if item.endswith("#striped")}
    assert set(oracle.values()) == {"it is striped", "it is not striped"}
    scores = values(isicbench.score(oracle, shapes, partial=True))
    assert (scores["accuracy"], scores["alignment_f1"], scores["resolution"] > 40) == (100, 100, True)


def test_pinned_tables_may_change_only_with_the_version(shapes):
    cli("data", "prepare", shapes, "--pin")
    for table, old, new in (("test.csv", ",red\n", ",blue\n"), ("captions.csv", "shape\n", "thing\n")):
        before = (shapes / table).read_text()
        edit(shapes / table, old, new)
        assert "raise `version`" in cli("data", "prepare", shapes, "--pin", status=2).stderr
        (shapes / table).write_text(before)
    edit(shapes / "test.csv", ",red\n", ",blue\n")
    edit(shapes / "task.toml", "version = 1", "version = 2")
    cli("data", "prepare", shapes, "--pin")
    assert load_task(shapes).spec.splits["test"].digest == load_task(shapes).split().digest


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("task.toml", '"isic"', '"vqa"', "`kind` must be isic or explanation"),
        ("task.toml", "format = 1", "format = 2", "Upgrade"),
        ("task.toml", "format = 1", 'name = "muse"', "cannot be named 'muse'"),
        ("task.toml", "format = 1", 'metrics = ["clams"]', "Did you mean claims?"),
        ("task.toml", "format = 1", 'metrics = ["no.py"]', "no.py is not a file"),
        ("task.toml", "format = 1", 'ranking = "words"', "ranked by a score that none of its metrics gives"),
        ("task.toml", "format = 1", 'controls = ["copy"]', "Unknown control"),
        ("task.toml", "format = 1", 'entry = "task:Mine"', "cannot be imported"),
        ("task.toml", "# large = ", "huge = ", "huge, which is no value"),
        ("task.toml", 'test = "test.csv"', "", "needs a test split"),
        ("task.toml", '"val.csv"', '"dev.csv"', "names dev.csv, which is not a file"),
        ("test.csv", "issue", "question?", "no header that names the columns image, issue, value"),
        ("test.csv", "color,", 'color,"', "test.csv:2: a quote opens and never closes"),
        ("test.csv", "images/", "../", "test.csv:2: ../test-00.png must be a path below"),
        ("test.csv", "images/test-00", "images/gone", "no caption for 1 image, such as images/gone.png"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(shapes, file, old, new, cause):
    edit(shapes / file, old, new)
    assert cause in cli("data", "prepare", shapes, status=2).stderr


def test_an_edit_of_the_training_data_trains_again(shapes):
    weights = launch("s0", shapes, "cpu", "cpu", 0, {}).system.weights_path
    edit(shapes / "captions.csv", "shape\n", "thing\n")
    assert launch("s0", shapes, "cpu", "cpu", 0, {}).system.weights_path != weights


def test_values_that_the_reader_would_get_wrong_are_warned_of(shapes):
    assert cli("data", "prepare", shapes).stderr == "Read as yes/no issues: striped.\n"
    edit(shapes / "train.csv", ",red\n", ",(red)\n")
    assert "cannot tell 2 values from others, such as '(red)' of color" in cli("data", "prepare", shapes).stderr


def test_a_missing_image_is_named_and_scoring_needs_none(shapes):
    (shapes / "images/test-03.png").unlink()
    assert re.search(r"test-03.png\. Put them there", cli("data", "prepare", shapes, status=3).stderr)
    cli("control", "oracle", "--task", shapes)
    assert "exists already" in cli("new-task", shapes, status=2).stderr


def test_a_submission_cannot_name_a_folder_whose_code_would_run(shapes):
    edit(shapes / "task.toml", "format = 1", 'entry = "task:Mine"')
    (shapes / "task.py").write_text(
        "open('ran', 'w').close()\nfrom isicbench.tasks.isic.table import TableTask\nclass Mine(TableTask): pass"
    )
    path = write_jsonl("a.jsonl", {"images/test-00.png#color": "red"}, task=str(shapes))
    assert "name its folder with --task" in cli("score", path, "--partial", status=2).stderr
    assert not Path("ran").exists()
    cli("score", path, "--partial", "--task", shapes)
    assert Path("ran").exists()


@pytest.mark.slow
def test_a_board_follows_edits_of_the_task_and_keeps_its_results_without_it(shapes):
    file_entry(Path(), "mine", control_texts(shapes, "oracle"))

    def accuracy():
        cli("leaderboard", "build", "--task", shapes, "--with-data")
        return json.loads(Path("leaderboard/site/my-shapes/results.json").read_text())["entries"][0]["scores"][
            "accuracy"
        ]

    assert accuracy()["value"] == 100
    edit(shapes / "test.csv", ",red\n", ",blue\n")
    edit(shapes / "task.toml", "format = 1", 'ranking = "accuracy"')
    assert accuracy()["value"] == pytest.approx(100 * 95 / 96)
    assert "--task" in cli("leaderboard", "build", status=2).stderr
    assert Path("leaderboard/results/my-shapes/entries/mine.json").exists()
    edit(shapes / "task.toml", 'ranking = "accuracy"', 'ranking = "corpus_bleu1"\nmetrics = ["corpus_bleu"]')
    assert "no weighted mean" in cli("leaderboard", "build", "--task", shapes, status=2).stderr


def test_sealed_inputs_prompts_and_a_study(shapes):
    cli("data", "export", shapes, "--sealed", "--uses", "image", "--out", "in.jsonl")
    ids = [json.loads(line)["id"] for line in Path("in.jsonl").read_text().splitlines()]
    path = write_jsonl("a.jsonl", dict.fromkeys(ids, "red"))
    assert isicbench.score(path, shapes).sealed
    questions = {item.prompt_fields()["question"] for item in load_task(shapes).split().items(["issue-name"])}
    assert {'What is the value of "color"?', 'Is this true: "striped"?'} < questions

    design = ["study", "design", path, "--task", shapes, "--raters", 1, "--units", 4, "--per-rater", 4, "--out", "s"]
    assert "ANSWERS --task 'My Shapes'" in cli(*design).stdout
    Path("answers.csv").write_text(Path("s/crowd.csv").read_text("utf-8-sig").replace(',""\n', ',"not answered"\n'))
    assert "Table 4" in cli("study", "analyse", "s.key.json", "answers.csv", "--task", shapes).stdout


def test_an_explanation_task_takes_references_from_columns_and_rows():
    cli("new-task", "posts", "--kind", "explanation")
    rows = [
        "Image,Caption,Reference,reference 2",
        "a#1.png,so fun,it is dull,it bores",
        "a#1.png,so fun,no fun at all,",
    ]
    Path("posts/test.csv").write_text("\n".join([*rows, "b.png,great,it is bad,"]))
    assert load_task("posts").split().references("a#1.png") == ("it is dull", "it bores", "no fun at all")
    scores = values(
        isicbench.score({"a#1.png": "it bores", "b.png": "it is bad"}, "posts", metrics="rougeL,bleu2,cider")
    )
    assert (scores["rougeL"], scores["bleu2"], scores["cider"] > 1) == (100, 100, True)
    for name in ("a#1.png", "b.png"):
        Image.new("RGB", (4, 4)).save(f"posts/{name}")
    for _ in range(2):  # the second replaces the first
        cli("data", "export", "posts", "--out", "in.jsonl")
    cli("new-system", "mine")
    assert isicbench.run("mine", "posts", metrics="lexical").result.items == 2

    Path("posts/test.csv").write_text("\n".join([*rows, "a#1.png,great,it is bad,"]))
    with pytest.raises(InputError, match=r"test.csv:4: .* a column named id"):
        load_task("posts").split()


@pytest.mark.slow
@pytest.mark.parametrize("captions", [True, False])
def test_a_speaker_learns_from_the_tables(shapes, captions):
    if not captions:
        edit(shapes / "task.toml", 'captions = "captions.csv"', "")
    literal, pragmatic = (values(isicbench.run(system, shapes).result) for system in ("s0", "s1_c_h"))
    assert pragmatic["resolution"] > literal["resolution"] > 0
    assert pragmatic["alignment_f1"] > literal["alignment_f1"]


@pytest.mark.slow
def test_an_explainer_learns_from_the_tables():
    cli("new-task", "posts", "--kind", "explanation")
    run = isicbench.run("m_transf", "posts", "train", settings={"min_word_count": 1, "epochs": 60}, metrics="rougeL")
    assert run.result.scores["rougeL"].value > 60
