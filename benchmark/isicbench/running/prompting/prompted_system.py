"""What systems share that hold a conversation with a model, and their few-shot examples."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from isicbench.errors import InputError
from isicbench.running.prompting.conversation import Conversation, ConversationSettings, Messages, request_json
from isicbench.running.system import Context, StreamingSystem
from isicbench.support import files
from isicbench.tasks import Item, Task
from isicbench.tasks.item import pictures_of


class PromptedSystem(StreamingSystem[Item]):
    examples: Sequence[tuple[Item, str]] = ()  # items from train with right answers, set before `load`

    def __init__(self, context: Context, settings: ConversationSettings) -> None:
        super().__init__(context)
        self.conversation = Conversation(settings)

    def load(self, items: Sequence[Item]) -> None:
        self.conversation.check(items[0])
        self._described = self.conversation.configuration(items[0])

    def configuration(self) -> dict[str, Any]:
        return dict(self._described)

    def messages(self, item: Item) -> Messages:
        return self.conversation.messages(item, self.examples)

    def by_request(self, items: Sequence[Item]) -> dict[str, list[Item]]:
        """Return the items by their conversation's digest. Those with the same conversation share its answer."""
        found = defaultdict(list)
        for item in items:
            found[files.digest(request_json(self.messages(item)))].append(item)
        return found

    def request_text(self, item: Item) -> str:
        """The item's request as JSON, for `--dry-run`. Like `stored_answers`, it is called without `load`."""
        return request_json({"messages": self.messages(item)}, indent=1)

    def stored_answers(self, requests: Sequence[str]) -> int:
        return 0

    def usage(self, items: Sequence[Item]) -> dict[str, Any]:
        """Return what the run used, such as tokens, for the header. Every worker calls it after its last item."""
        return {}


def draw_examples(task: Task, uses: Sequence[str], shots: int, seed: int) -> list[tuple[Item, str]]:
    """Draw train items of different units, with their answers. One is spare, for a run on train itself."""
    if "train" not in task.spec.splits:
        raise InputError(f"Examples come from the train split, which {task.name} lacks. Set shots to 0.")
    train = task.split("train")
    available = {item.id: item for item in train.items(uses)}
    pairs: list[tuple[Item, str]] = []
    for unit in train.sample_order(seed):
        answered = [
            (item, text) for item in train.units[unit] if item in available and (text := train.model_answer(item))
        ]
        if answered:
            item, answer = answered[len(pairs) % len(answered)]  # so that the issues vary
            pairs.append((available[item], answer))
        if len(pairs) > shots:
            break
    if len(pairs) < shots:
        raise InputError(
            f"The train split of {task.name} has only {len(pairs):,} examples to choose from. Set fewer shots."
        )
    task.image_files.require(pictures_of(item for item, _ in pairs))
    return pairs
