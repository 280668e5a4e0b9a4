"""What systems share that hold a conversation with a model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from isicbench.running.prompting.conversation import Conversation, ConversationSettings, Messages, request_json
from isicbench.running.system import Context, StreamingSystem
from isicbench.support import files
from isicbench.tasks import Item
from isicbench.tasks.item import unit_of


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
        """No example is about the item's own image or post."""
        others = [pair for pair in self.examples if unit_of(pair[0].id) != unit_of(item.id)]
        return self.conversation.messages(item, others[: self.conversation.settings.shots])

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
        """After the last prediction, on every worker: what the run used, such as tokens, as JSON for the header."""
        return {}
