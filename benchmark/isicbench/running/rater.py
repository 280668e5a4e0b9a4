"""A user's chat system as the rater of `--judge`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from isicbench.errors import InputError
from isicbench.metrics.muse.judge import Judge
from isicbench.metrics.registry import fits
from isicbench.running.chat import Chat
from isicbench.running.system import Context
from isicbench.running.system_folder import find_system
from isicbench.support import console, files, paths
from isicbench.support.redaction import redacted
from isicbench.tasks import Item, Split
from isicbench.tasks.item import pictures_of

_CHAT = f"{Chat.__module__}:{Chat.__name__}"
# The folder may be one that writes explanations too. What it says to that end would bend the ratings.
_OWN_PROMPT = {"prompt": "{question}", "system_prompt": "", "shots": 0}


@dataclass(frozen=True)
class _Question(Item):
    text: str

    def prompt_fields(self) -> dict[str, str | None]:
        return {"question": self.text}


class ChatRater:
    def __init__(self, system: Path, split: Split) -> None:
        folder = find_system(system)
        if folder.manifest.entry != _CHAT:
            raise InputError(f"{folder.name} is no chat system. `isicbench new-system DIR --kind chat` writes one.")
        settings = folder.manifest.settings | _OWN_PROMPT
        self._chat = Chat(Context(split.task.name, "cpu", "auto", 0, settings, paths.home(), split.task.facts))
        self._split, self._sees_images = split, "image" in folder.manifest.uses
        self._replies: dict[_Question, str] = {}

    @property
    def signature(self) -> str:
        """The served model and its settings. Read it after `answers`, since only a reply names the model."""
        configuration = redacted(self._chat.configuration())
        model = re.sub(r"[\s,|]+", "_", console.printable(configuration["served_model"] or configuration["model"]))
        images = f"images-{configuration['image_side']}" if self._sees_images else "no-images"
        return f"{model},{images},body-{files.digest(configuration['body'])[:8]}"

    def most_unanswered(self, questions: int) -> int:
        return self._chat.most_unanswered(questions)

    def answers(self, questions: Mapping[str, str]) -> dict[str, str]:
        items = [
            _Question(item, self._split.picture_of(self._split.unit_of(item)) if self._sees_images else None, text)
            for item, text in questions.items()
        ]
        if new := {item.id: item for item in items if item not in self._replies}:
            self._split.task.image_files.require(pictures_of(new.values()))
            self._chat.load(list(new.values()))
            with console.progress(Judge.family, len(new)) as advance:
                for replies in self._chat.stream([list(new.values())]):
                    self._replies |= {new[item]: reply for item, reply in replies.items()}
                    advance(len(replies))
            self._chat.usage(list(new.values()))  # it prints the tokens, and why a request failed
        return {item.id: self._replies[item] for item in items}


def chat_judge(system: Path, split: Split) -> Judge:
    if not fits(Judge, split.task):
        raise InputError(f"A judge rates explanations, and {split.task.name} has none. Leave out --judge.")
    return Judge(split, ChatRater(system, split))
