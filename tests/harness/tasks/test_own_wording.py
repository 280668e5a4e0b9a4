"""The prompts and questions of a task from a folder."""

import json
import re
import shutil
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, cli, control_texts
from isicbench import load_task
from isicbench.metrics.muse.judge import Judge
from isicbench.running.prompting.conversation import Conversation, ConversationSettings

DESCRIBE = "Describe the image in one short sentence."


def worded(name, keys="", tables=""):
    """A copy of a case, with more in its task.toml."""
    manifest = shutil.copytree(CASES / "tasks" / name, Path(name), dirs_exist_ok=True) / "task.toml"
    manifest.write_text(f"{keys}\n{manifest.read_text()}\n{tables}")
    return load_task(name)


def sent(task, uses, **settings):
    """The last text that a model gets for the first item."""
    conversation, item = Conversation(ConversationSettings(**settings)), task.split().items(uses)[0]
    conversation.check(item)
    return conversation.messages(item)[-1]["content"][-1]["text"]


def test_a_default_question_fits_any_name():
    task = worded("houses")
    expected = {
        "for sale": 'Is this true: "for sale"?',
        "can_park": 'Is this true: "can park"?',
        "no_fence": 'Is this true: "no fence"?',
        "people": 'Is this true: "people"?',
        "recently renovated": 'Is this true: "recently renovated"?',
        "windows": 'What is the value of "windows"?',
        "how many chimneys": "How many chimneys?",
        "Is the door open?": "Is the door open?",
    }
    assert {issue: task.question(issue).text for issue in expected} == expected


@pytest.mark.parametrize("puzzles", ["", "[puzzles]\nside = 2"])
def test_own_wording_reaches_models_and_the_site_and_moves_no_score(puzzles):
    worded("houses", "", puzzles)
    plain = isicbench.score(control_texts("houses", "oracle"), "houses")
    questions = "".join(f'"{issue.upper()}" = "And {issue}?"\n' for issue in load_task("houses").values)
    task = worded("houses", 'prompt = "Look. {question}"\ninstructions = "Read."', f"[questions]\n{questions}{puzzles}")
    split = task.split()
    question = f"And {split.issue_of(split.ids[0])}?"
    assert sent(task, ["image", "issue-name"]) == f"Look. {question}"
    assert sent(task, ["issue-name"], prompt="Mine: {question}") == f"Mine: {question}"
    assert sent(task, ["image"]) == DESCRIBE
    assert split.setting(split.ids[0], "named").question == question
    own = isicbench.score(control_texts("houses", "oracle"), "houses")
    assert (own.signature, own.scores) == (plain.signature, plain.scores)


def test_a_prompt_without_the_question_follows_it_or_poses_the_puzzles():
    assert sent(worded("houses", 'prompt = "Be brief."'), ["issue-name"]) == "Is the door open? Be brief."
    task = worded("houses", 'prompt = "Which of {issues} differs?"', "[puzzles]\nside = 2")
    assert re.search(r"is the target\. Which of .*for sale.* differs\?$", sent(task, ["image", "value-partition"]))
    assert sent(task, ["issue-name"]).endswith("? Answer with one short sentence.")


@pytest.mark.parametrize(
    ("prompt", "uses", "expected"),
    [
        ("", "caption", "Caption: Time is money\nIn one short sentence, explain what this caption means."),
        ("", "image", DESCRIBE),
        ("Explain “{caption}” as {{json}}.", "caption image", "Explain “Time is money” as {json}."),
        ("Explain “{caption}”.", "image", DESCRIBE),
        ("Name the metaphor.", "image", "Name the metaphor."),
        ("Name the metaphor.", "caption image", "Caption: Time is money\nName the metaphor."),
    ],
)
def test_an_explanation_tasks_prompt_holds_just_the_declared_inputs(prompt, uses, expected):
    assert sent(worded("metaphors", f"prompt = {json.dumps(prompt)}"), uses.split()) == expected


def test_a_sealed_run_sends_the_tasks_prompt():
    worded("metaphors", 'prompt = "Which metaphor is in {caption}?"')
    cli("new-system", "mine", "--kind", "chat")
    assert "Which metaphor is in " in cli("run", "--system", "mine", "--task", "metaphors", "--dry-run").stdout


class Listening:
    signature = "listening"

    def most_unanswered(self, questions):
        return 0

    def answers(self, questions):
        self.asked = " ".join(questions.values())
        return dict.fromkeys(questions, "Rating: 3")


def test_only_a_built_in_tasks_judge_hears_of_sarcasm_and_the_signature_tells():
    judges = {}
    for task in (worded("metaphors"), load_task("muse-mini")):
        judge = judges[task.name] = Judge(task.split(), rater := Listening())
        judge.item_rows({task.split().ids[0]: "a text"})
        assert bool(re.search("sarcas|post|author", rater.asked)) == task.built_in
        assert all(reference in rater.asked for reference in task.split().references(task.split().ids[0]))
    assert judges["metaphors"].depends_on() != judges["muse-mini"].depends_on() == ["prompt-eeaddd4d", "listening"]


@pytest.mark.parametrize(
    ("name", "keys", "tables", "cause"),
    [
        ("houses", "", '[questions]\nwindow = "How many?"', r"Did you mean windows\? Choose from: .*for sale"),
        ("houses", "", '[questions]\nno_fence = "A?"\n"No fence" = "B?"', "no_fence in two spellings"),
        ("houses", "", '[questions]\nwindows = " "', "questions.windows"),
        ("houses", 'prompt = "{caption}"', "", "Unknown field of `prompt` 'caption'.* Choose from: question"),
        ("metaphors", 'prompt = "{Caption}"', "", r"Did you mean caption\?"),
        ("metaphors", "", '[questions]\nwindows = "How many?"', r"Remove \[questions\]"),
        ("metaphors", "", 'prompt = "Why?"', "Plain keys go above"),
    ],
)
def test_bad_wording_is_refused_with_its_cause(name, keys, tables, cause):
    with pytest.raises(isicbench.InputError, match=cause):
        worded(name, keys, tables).prepare(images=False)


@pytest.mark.parametrize("kind", ["isic", "explanation"])
def test_the_starters_examples_work(kind):
    cli("new-task", "own", "--kind", kind)
    manifest = Path("own/task.toml")
    manifest.write_text(re.sub(r"# (prompt|instructions|striped) =", r"\1 =", manifest.read_text()))
    task = load_task("own")
    assert task.spec.instructions
    assert sent(task, task.usual_inputs).endswith(task.spec.prompt.rpartition("}")[2])
