"""A split as the conversations that `run` sends, for a model that another tool runs or trains."""

from collections.abc import Mapping, Sequence
from typing import Any

from isicbench.running.choosing import choose_items
from isicbench.running.prompting.conversation import Conversation, ConversationSettings, Messages
from isicbench.running.prompting.prompted_system import draw_examples
from isicbench.support.settings import parse_settings
from isicbench.tasks import Item, Split


class SplitConversations:
    def __init__(
        self, split: Split, uses: Sequence[str], settings: Mapping[str, Any], sample: int | None = None
    ) -> None:
        """Without `uses`, the inputs are those of the system `chat`. Examples are those of a run with seed 0."""
        task, parsed = split.task, parse_settings(ConversationSettings, settings)
        self.conversation = Conversation(parsed)
        self.uses = self.conversation.shown(task, task.given(uses or task.usual_inputs or task.inputs))
        self.items = choose_items(split, self.uses, sample=sample)
        self.conversation.check(self.items[0])
        self._examples = draw_examples(task, self.uses, parsed.shots, seed=0) if parsed.shots else []

    def messages(self, item: Item) -> Messages:
        return self.conversation.messages(item, self._examples)
