"""The claim reader against labelled claims."""

from pathlib import Path

from isicbench import load_task
from isicbench.submissions.model_output import answer_in
from validity.probes import read_lines

DATA = Path(__file__).parents[1] / "data"


def human_captions():
    task, labelled = load_task("isic-cub"), read_lines(DATA / "claim_labels.jsonl")
    assert {entry["image"] for entry in labelled} <= set(task.split("train").images)
    texts = [task.captions()[entry["image"]][entry["caption"]] for entry in labelled]
    return _row(f"{len(texts)} human captions from the train split", task.language, labelled, texts)


def model_captions(reader):
    labelled = read_lines(DATA / "vlm_claim_labels.jsonl")
    label = f"{len(labelled)} captions of 50 val birds by SmolVLM-500M-Instruct, under six prompts"
    return _row(label, reader, labelled, [entry["text"] for entry in labelled])


def chat_replies(reader):
    labelled = read_lines(DATA / "chat_claim_labels.jsonl")
    halves = {
        "prompt": "about puzzles' sheets, under ten prompts",
        "kind": "without a picture: contrasts, hedges, lists",
    }
    return [
        _row(
            f"{len(own)} chat replies by a strong model, {about}", reader, own, [answer_in(one["text"]) for one in own]
        )
        for key, about in halves.items()
        for own in [[entry for entry in labelled if key in entry]]
    ]


def _row(label, reader, labelled, texts):
    read, true = (
        {(number, issue, value) for number, one in enumerate(claims) for issue in one for value in one[issue]}
        for claims in (map(reader.claims, texts), (entry["claims"] for entry in labelled))
    )
    return {"label": label, "right": len(read & true), "read": len(read), "labelled": len(true)}
