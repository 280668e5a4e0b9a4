"""What the explanation tasks share."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from isicbench.tasks.base import Paper, Task
from isicbench.tasks.muse.controls import CONTROLS
from isicbench.tasks.muse.split import MuseSplit

_IMAGE_FILE = re.compile(r"(?:.*[/\\])?([^/\\]+)\.(?:jpe?g|png|webp)", re.IGNORECASE)


class MuseTask(Task[MuseSplit]):
    kind = "explanation"
    inputs = ("caption", "image", "ocr")  # `ocr` is the text in the image, which a system reads for itself
    text_inputs = ("caption",)
    controls = CONTROLS
    introduction = Path(__file__).with_name("introduction.html")
    paper: ClassVar[Paper | None] = Paper(
        "Desai, Chakraborty and Akhtar",
        2022,
        "Nice perfume. How long did you marinate in it? Multimodal Sarcasm Explanation",
        "https://arxiv.org/abs/2112.04873",
    )
    purpose = "Multimodal sarcasm explanation: say in plain words what the author of a sarcastic post means."
    terms = (
        "An item is a sarcastic post: an image with a caption. A system explains what its author means, and is scored "
        "against the reference, which is a person's explanation."
    )
    about_inputs: ClassVar = {"caption": "the post's text", "image": "its image", "ocr": "the text in that image"}
    usual_inputs = ("caption", "image")

    def unit_of(self, item: str) -> str:
        return item

    def recognises(self, ids: Iterable[str]) -> bool:
        return super().recognises(map(self.canonical_id, ids))

    def canonical_id(self, item: str) -> str:
        """A post may be named by its image's file."""
        return found[1] if (found := _IMAGE_FILE.fullmatch(item)) else item


def post_statistics(task: Task) -> dict[str, dict[str, float]]:
    """Return each split's number of posts, and their lengths and vocabularies in whitespace tokens."""
    posts = {name: list(task.split(name).posts.values()) for name in task.spec.splits}
    posts["total"] = [post for own in posts.values() for post in own]
    figures: dict[str, dict[str, float]] = {name: {"posts": len(own)} for name, own in posts.items()}
    for name, own in posts.items():
        for part in ("caption", "explanation"):
            words = [word for post in own for word in getattr(post, part).split()]
            figures[name] |= {f"{part} length": len(words) / len(own), f"{part} vocabulary": len(set(words))}
    return figures
