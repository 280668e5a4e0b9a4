"""A split as a task of Inspect: our conversation as its setup, and our metrics as its scorer."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

import inspect_ai
from anyio import to_thread
from inspect_ai import model, scorer, solver
from inspect_ai.dataset import MemoryDataset, Sample

from isicbench.data.pictures import Picture
from isicbench.metrics.selection import main_scores, words_of
from isicbench.running.endpoint.client import DEFAULTS
from isicbench.running.prompting.split_conversations import SplitConversations
from isicbench.scoring.items import ItemScorer
from isicbench.scoring.scorer import estimates, join_signature, metric_rows, signatures, units_with
from isicbench.scoring.training_rewards import learned_rewards
from isicbench.submissions.inspect_logs import HEADER_KEY, answer_of
from isicbench.tasks import Split, load_task

_TURNS = {"system": model.ChatMessageSystem, "user": model.ChatMessageUser, "assistant": model.ChatMessageAssistant}
_SCORING = threading.Lock()  # the metrics' models take one text at a time


def inspect_task(
    name: str,
    split_name: str,
    sample: int | None,
    uses: str | Sequence[str],
    metrics: str | Sequence[str],
    device: str,
    trained_against: str | Sequence[str],
    settings: Mapping[str, Any],
) -> inspect_ai.Task:
    split = (task := load_task(name)).split(split_name)
    learned_rewards(task, rewards := words_of(trained_against))
    conversations = SplitConversations(split, words_of(uses), settings, sample)
    scoring = (
        str(task.spec.folder or task.name),
        split.name,
        ",".join(words_of(metrics) or main_scores(task) or ["all"]),
    )
    selection = _item_scorer(*scoring, device, split.digest)[1].selection
    samples = [
        Sample(
            conversations.messages(item)[-1]["content"][-1]["text"],
            target=split.model_answer(item.id) or "",
            id=item.id,
        )
        for item in conversations.items
    ]
    configuration = conversations.conversation.configuration(conversations.items[0])
    run = {"entry": "inspect", "configuration": configuration, "split_digest": split.digest, "sealed": True}
    header = {"task": task.name, "split": split.name, "uses": conversations.uses, "run": run}
    return inspect_ai.Task(
        MemoryDataset(samples, f"{task.name} {split.name}"),
        setup=conversation(_Messages(conversations)),
        solver=solver.generate(),
        scorer=isicbench_scorer(*scoring, device, split.digest),
        metrics=[split_scores(*scoring, device, split.digest)],
        config=model.GenerateConfig(temperature=DEFAULTS["temperature"], max_tokens=DEFAULTS["max_tokens"]),
        version=task.spec.version,
        metadata={
            HEADER_KEY: header | ({"trained_against": rewards} if rewards else {}),
            "signature": join_signature(signatures(split, selection)),
        },
    )


class _Messages:
    """Gives a sample's messages. Its images are encoded only then, so that --limit costs only what it takes."""

    def __init__(self, conversations: SplitConversations) -> None:
        self._conversations, self._items = conversations, {item.id: item for item in conversations.items}

    def __call__(self, item: str) -> list[model.ChatMessage]:
        turns = self._conversations.messages(self._items[item])
        return [_TURNS[turn["role"]](content=self._content(turn["content"])) for turn in turns]

    def _content(self, content: Any) -> Any:
        if isinstance(content, str):
            return content
        side = self._conversations.conversation.image_side
        return [
            model.ContentImage(image=part.data_url(side)) if isinstance(part, Picture) else model.ContentText(**part)
            for part in content
        ]


@solver.solver
def conversation(messages_of: _Messages) -> solver.Solver:
    async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
        state.messages = await to_thread.run_sync(messages_of, str(state.sample_id))
        return state

    return solve


@lru_cache(1)
def _item_scorer(task: str, split: str, metrics: str, device: str, digest: str) -> tuple[Split, ItemScorer]:
    """The scorer and the metric share it. `digest` keeps an edited table from getting the earlier one's."""
    frozen = load_task(task).split(split)
    return frozen, ItemScorer(frozen, metrics, device)


@scorer.scorer(metrics=[], name="isicbench")
def isicbench_scorer(task: str, split: str, metrics: str, device: str, digest: str) -> scorer.Scorer:
    """A sample's value is its leading score, and its metadata has the others."""
    _, items = _item_scorer(task, split, metrics, device, digest)

    def scores_of(item: str, answer: str) -> dict[str, float]:
        with _SCORING:
            return items.scores([(item, answer)])[0]

    async def score(state: solver.TaskState, target: scorer.Target) -> scorer.Score:
        answer, lead = answer_of(state.output), items.selection.columns.leading(1, items.names)[0]
        scores = await to_thread.run_sync(scores_of, str(state.sample_id), answer)
        return scorer.Score(value=scores.get(lead, 0.0), answer=answer, metadata=scores)

    return score


@scorer.metric(scores="unreduced")
def split_scores(task: str, split: str, metrics: str, device: str, digest: str) -> scorer.Metric:
    """The scores of all the answers together, with the leading one's 95% interval. Epochs are averaged."""
    frozen, items = _item_scorer(task, split, metrics, device, digest)
    selection = items.selection

    def compute(scores: list[scorer.SampleScore]) -> dict[str, float]:
        epochs: list[dict[str, str]] = []
        for one in scores:
            if not (epoch := next((own for own in epochs if str(one.sample_id) not in own), None)):
                epochs.append(epoch := {})
            epoch[str(one.sample_id)] = one.score.answer or ""
        in_order = ({item: epoch[item] for item in frozen.ids if item in epoch} for epoch in epochs)
        found = [
            estimates(selection, metric_rows(selection, units_with(frozen, own), own, warns=False)) for own in in_order
        ]
        if not found:
            return {}
        lead = selection.columns.leading(1)[0]
        ends = {f"{lead}_{end}": getattr(found[0][lead], end) for end in ("low", "high") if len(found) == 1}
        return {name: fmean(own[name].value for own in found) for name in [lead, *selection.names]} | ends

    return compute
