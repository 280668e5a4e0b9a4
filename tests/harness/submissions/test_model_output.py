import json
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import isicbench
from helpers import cli, control_texts, example_texts, values, write_jsonl
from isicbench.submissions.model_output import answer_in, leftovers

ANSWER = "the café isn't open, <user>."
WRAPPERS = [
    "<think>\nIt is open. It is red.\n</think>\n\n{}",
    "It is red.\n</think>{}",
    "[THINK]It is red.[/THINK]{}",
    "◁think▷It is red.◁/think▷ <answer>{}</answer>",
    "{} <think>It is red.</think>",
    "<|channel>thought\nIt is red.<channel|>{}",
    "<|channel|>analysis<|message|>It is red.<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysisIt is red.assistantfinal{}",
    "<|begin_of_box|>{}<|end_of_box|>",
    "\\boxed{{\\text{{{}}}}}",
    "<start_of_turn>model\n{}<end_of_turn>",
    "</s><s>{}</s><pad><pad>",
    "{}<｜end▁of▁sentence｜>",
    "USER: <image>\nIs it red? ASSISTANT: {}",
    "<|im_start|>user\nIs it red?<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>",
    "system\n\nBe brief.\n\nuser\n\nIs it redassistant\n\n{}",
    "<|user|>\nIs it red?<|end|>\n<|assistant|>\n{}<|end|>",
    "Thinking...\nIt is red.\n...done thinking.\n\n{}",
    "<REASONING>It is red.</REASONING><CONCLUSION>{}</CONCLUSION>",
    "system\nBe brief.\nuser\nIs it red?\nassistant\n{}",
    '```json\n{{"reasoning": "It is red.", "answer": "{}", "confidence": 0.9}}\n```',
    '["{}"]',
    '[{{"generated_text": "{}"}}]',
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_answer_is_taken_out(wrapper):
    assert answer_in(wrapper.format(ANSWER)) == ANSWER


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("theĠcafÃ©Ġisn'tĠopen", "the café isn't open"),
        ("▁the▁sun", "the sun"),
        ("The wing is <|begin_of_box|>red<|end_of_box|>.", "The wing is red."),
        ("<think>It is red, or", ""),
        ("['it is red']", "it is red"),
    ],
)
def test_other_outputs(output, answer):
    assert answer_in(output) == answer


@pytest.mark.parametrize(
    "text", [" as it is\n", "Ġurnata", "[sarcasm] it is bad", "the model: it is bad", "<unk> is <3", "{a} b", "a `b` c"]
)
def test_an_ordinary_text_is_unchanged_and_unremarked(text):
    assert (answer_in(text), list(leftovers([text]))) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        '["one reading", "another"]',
        '{"explanation": "one", "answer": "another"}',
        '{"wing color": "red"}',
        "<answer>one</answer> <answer>another</answer>",
        "one<|im_end|>another",
        "<answer>yes</answer> and here is why",
        "it is shut.\nUser: Thanks\nAssistant: You are welcome.",
        "the Ġsun Ġis Ġout",
    ],
)
def test_what_has_no_single_reading_stays_and_is_counted(text):
    assert answer_in(text) == text
    (warning,) = leftovers([text, text, ANSWER])
    assert warning.startswith("2 of 3 texts")


@given(st.lists(st.sampled_from([*(part for one in WRAPPERS for part in one.split("{}")), ANSWER, " "]), max_size=6))
def test_an_answer_is_its_own_answer(parts):
    answer = answer_in("".join(parts))
    assert answer_in(answer) == answer


@pytest.mark.parametrize(("task", "control"), [("muse-mini", "rules"), ("isic-shapes", "oracle")])
def test_every_metric_reads_the_answer_alone(task, control):
    clean = control_texts(task, control)
    raw = {item: WRAPPERS[n % len(WRAPPERS)].format(text) for n, (item, text) in enumerate(clean.items())}
    assert values(isicbench.score(raw, metrics="lexical")) == values(isicbench.score(clean, metrics="lexical"))


def test_score_texts_reads_the_answer_alone():
    assert isicbench.score_texts([WRAPPERS[0].format("it is shut")], ["it is shut"], metrics="rougeL").scores == {
        "rougeL": 100
    }


def test_long_reasoning_does_not_count_against_a_texts_length():
    raw = {item: f"<think>{'so ' * 9000}</think>{text}" for item, text in example_texts().items()}
    assert isicbench.validate(write_jsonl("raw.jsonl", raw)).texts == example_texts()


def test_a_run_writes_the_answer_and_says_so():
    cli("new-system", "mine")
    options = "--task", "muse-mini", "--out", "out.jsonl", "--set", "opening=<think>hmm</think>"
    assert "took the answer out of 12 of 12" in cli("run", "--system", "mine", *options).stderr
    written = {line["id"]: line["text"] for line in map(json.loads, Path("out.jsonl").read_text().splitlines()[1:])}
    assert written == control_texts("muse-mini", "copy")


def test_curly_apostrophes_are_scored_as_the_papers_code_does_with_a_note():
    curly = {item: text.replace("'", "’") for item, text in example_texts().items()}
    printed = cli("score", write_jsonl("curly.jsonl", curly), "--metrics", "coco_bleu4,bleu4", "--json")
    assert printed.stderr.count("curly") == 1
    straight = values(isicbench.score(example_texts(), metrics="coco_bleu4"))["coco_bleu4"]
    assert json.loads(printed.stdout)["scores"]["coco_bleu4"]["value"] != straight
