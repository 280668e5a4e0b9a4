"""What a prompted model is sent, whether it is behind an endpoint or loaded here.

A conversation holds the declared inputs, speaks of no other, and has no id and no file's name.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from isicbench.data.pictures import Picture
from isicbench.errors import InputError, unknown
from isicbench.running.prompting.sheet import Sheet
from isicbench.support import console
from isicbench.tasks import Item, Task
from isicbench.tasks.item import unit_of

IMAGE_SIDE, SHEET_SIDE = 768, 1536
FRAMING = {
    "sheet": "The picture shows two groups of images, Group A above and Group B below.",
    "target": "The first image of Group A is the target.",
    "cell": "Group A:",
    "distractors": "Group B:",
}

Messages = list[dict[str, Any]]  # as OpenAI's API takes them, but with a Picture for each image


@dataclass(frozen=True, kw_only=True)
class ConversationSettings:
    prompt: str = ""
    system_prompt: str = ""
    shots: NonNegativeInt = 0
    image_side: PositiveInt | None = None  # by default IMAGE_SIDE, and for a sheet SHEET_SIDE
    partition: Literal["sheet", "images"] = "sheet"
    pool_images: NonNegativeInt = 5  # from each side of a partition, beside the target
    framing: dict[str, str] = field(default_factory=dict)  # over FRAMING


class Conversation:
    def __init__(self, settings: ConversationSettings) -> None:
        if strange := sorted(settings.framing.keys() - FRAMING.keys()):
            raise unknown("key of the setting framing", strange[0], FRAMING)
        self.settings, self.image_side = settings, settings.image_side or IMAGE_SIDE
        self._framing = FRAMING | settings.framing

    def shown(self, task: Task, given: Sequence[str]) -> list[str]:
        """Return the inputs that reach the model. It gets one partition at most."""
        instead = {name: other for name, other in task.prompted_instead.items() if other not in given}
        uses = [instead.get(name, name) for name in given]
        partitions = sorted(name for name in uses if name.endswith("-partition"))
        return [name for name in uses if name not in partitions[bool(self.settings.pool_images) :]]

    def check(self, item: Item) -> None:
        """Refuse a prompt that cannot be filled in, and warn of one that leaves an input out."""
        template, default = self._template(item), _default_template(item)
        fields = [name for name, text in item.prompt_fields().items() if text and f"{{{name}}}" in default]
        if not (self.settings.prompt or item.image or item.groups() or fields):
            raise InputError("On this task, the system's `uses` give the model nothing to go by. Add image to them.")
        prompt_for(item, template)
        for name in fields if not re.search(r"\{\w+\}", template) else ():
            console.warn(f"The prompt has no {{{name}}}, so the model is not told it.")

    def configuration(self, item: Item) -> dict[str, Any]:
        """What a header records of a run that starts with this item."""
        settings = self.settings
        record = {"prompt": self._template(item), "system_prompt": settings.system_prompt, "shots": settings.shots}
        if not item.groups():
            return record | {"image_side": self.image_side}
        side = self._sheet_side if settings.partition == "sheet" else self.image_side
        layout = {"partition": settings.partition, "pool_images": settings.pool_images, "framing": self._framing}
        return record | {"image_side": side} | layout

    def messages(self, item: Item, examples: Sequence[tuple[Item, str]] = ()) -> Messages:
        """Return an item's conversation. `examples` have right answers, and those of other units become turns."""
        messages: Messages = []
        if self.settings.system_prompt:
            messages.append({"role": "system", "content": self.settings.system_prompt})
        others = [pair for pair in examples if unit_of(pair[0].id) != unit_of(item.id)]
        for example, answer in others[: self.settings.shots]:
            messages += [self._question(example), {"role": "assistant", "content": answer}]
        return [*messages, self._question(item)]

    def _question(self, item: Item) -> dict[str, Any]:
        pictures, sentences = self._pictures(item)
        parts = [*pictures, " ".join(filter(None, [*sentences, prompt_for(item, self._template(item))]))]
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts if part]
        return {"role": "user", "content": content}

    def _pictures(self, item: Item) -> tuple[list[str | Picture], list[str]]:
        """The images with their headings, and the sentences that say how to read them."""
        target = list(filter(None, [item.image]))
        if not (groups := item.groups()):
            return [*target], []
        cell, distractors = (tuple(group[: self.settings.pool_images]) for group in groups)
        framing = {name: prompt_for(item, text) for name, text in self._framing.items()}
        of_target = [framing["target"]] if target else []
        if self.settings.partition == "sheet":
            return [Sheet(Path(), item.image, cell, distractors, self._sheet_side)], [framing["sheet"], *of_target]
        others: list[str | Picture] = [framing["distractors"], *distractors] if distractors else []
        return [framing["cell"], *target, *cell, *others], of_target

    @property
    def _sheet_side(self) -> int:
        return self.settings.image_side or SHEET_SIDE

    def _template(self, item: Item) -> str:
        return self.settings.prompt or _default_template(item)


def _default_template(item: Item) -> str:
    return item.comparison_prompt() if item.groups() else item.default_prompt()


def pictures_in(messages: Messages) -> list[Picture]:
    return [part for message in messages for part in message["content"] if isinstance(part, Picture)]


def prompt_for(item: Item, template: str) -> str:
    """Fill in a template with the item's fields. Braces around anything but a word stay, as in JSON."""
    fields = item.prompt_fields()

    def filled(match: re.Match[str]) -> str:
        if match[1] not in fields:
            if template[: match.start()].endswith("{") and template.startswith("}", match.end()):
                return match[1]
            offered = ", ".join(f"{{{name}}}" for name, text in fields.items() if text is not None) or "none"
            raise InputError(
                f"The prompt has {match[0]}, which is no field. This task and the system's `uses` give: {offered}. "
                f"To send the braces themselves, write {{{match[0]}}}."
            )
        if (text := fields[match[1]]) is None:
            raise InputError(f"The prompt has {match[0]}, which this task and the system's `uses` do not give.")
        return text

    return re.sub(r"\{(\w+)\}", filled, template)


def request_json(request: Any, image_side: int | None = None, indent: int | None = None) -> str:
    """Return a request as JSON. Without `image_side`, an image is given by its file's digest."""

    def image(picture: Picture) -> dict[str, Any]:
        address = picture.data_url(image_side) if image_side else f"sha256:{picture.digest}"
        return {"type": "image_url", "image_url": {"url": address}}

    return json.dumps(request, default=image, indent=indent)
