"""An explanation task's split: posts, each with its reference explanations."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from isicbench.data.catalogue import TaskSpec
from isicbench.data.pictures import Picture
from isicbench.tasks.base import Split, Task
from isicbench.tasks.item import Item

_ASK = "a sarcastic caption: {caption}\nIn one short sentence, explain what the author really means."
_ASK_NEUTRALLY = "In one short sentence, explain what {} means."


@dataclass(frozen=True)
class Post:
    id: str
    caption: str
    explanation: str

    def references(self) -> tuple[str, ...]:
        return (self.explanation,)

    def image_name(self) -> str:
        return f"{self.id}.jpg"


@dataclass(frozen=True)
class MuseItem(Item):
    caption: str | None = None
    prompt: str = field(default="", repr=False, compare=False)  # its task's, in place of the one on sarcasm

    @classmethod
    def of(cls, post: str, picture: Picture, caption: str, uses: Collection[str], spec: TaskSpec) -> "MuseItem":
        """Make an item that has only the inputs in `uses`, in the wording of the task that `spec` describes."""
        sees_image, sees_caption = not {"image", "ocr"}.isdisjoint(uses), "caption" in uses
        prompt = _own_prompt(spec.prompt, sees_image, sees_caption) if spec.folder else ""
        return cls(post, picture if sees_image else None, caption if sees_caption else None, prompt)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({} if self.caption is None else {"caption": self.caption})

    def default_prompt(self) -> str:
        if self.prompt or self.caption is None:
            return self.prompt or super().default_prompt()
        return f"This image was posted with {_ASK}" if self.image else f"Someone posted {_ASK}"

    def prompt_fields(self) -> dict[str, str | None]:
        return super().prompt_fields() | {"caption": self.caption}


def _own_prompt(prompt: str, sees_image: bool, sees_caption: bool) -> str:
    """A task.toml's prompt, or a neutral one. It holds the caption just where the system may see that."""
    if not sees_caption:
        return "" if "{caption}" in prompt else prompt
    prompt = prompt or _ASK_NEUTRALLY.format("the image with this caption" if sees_image else "this caption")
    return prompt if "{caption}" in prompt else f"Caption: {{caption}}\n{prompt}"


class MuseSplit(Split):
    def __init__(self, task: Task, name: str, posts: Sequence[Post], subsets: Mapping[str, Collection[str]]) -> None:
        self.posts = {post.id: post for post in sorted(posts, key=lambda post: post.id)}
        super().__init__(task, name, {post: [post] for post in self.posts})
        self.subsets = {subset: frozenset(members) for subset, members in subsets.items()}
        self._as_read = posts  # a repeated id must show in the digest

    def listing(self) -> Sequence[str]:
        return [post.id for post in self._as_read]

    def picture_of(self, unit: str) -> Picture:
        return self.task.picture(self.posts[unit].image_name())

    def references(self, item: str) -> Sequence[str]:
        return self.posts[item].references()

    def source(self, item: str) -> str | None:
        return self.posts[item].caption

    def answer_key(self, item: str) -> dict[str, Any]:
        return {"explanation": self.posts[item].explanation, "references": list(self.references(item))}

    def gold(self, item: str) -> dict[str, str]:
        first, *others = self.references(item)
        further = {f"reference {number}": text for number, text in enumerate(others, 2)}
        return {"caption": self.posts[item].caption, "reference": first, **further}

    def frozen_content(self) -> Any:
        added = self.task.spec.added_subsets
        subsets = {subset: sorted(members) for subset, members in self.subsets.items() if subset not in added}
        return {"posts": sorted(map(astuple, self._as_read)), "subsets": subsets}

    def items(self, uses: Collection[str]) -> list[MuseItem]:
        posts, spec = self.posts.values(), self.task.spec
        return [MuseItem.of(post.id, self.picture_of(post.id), post.caption, uses, spec) for post in posts]

    def export(self) -> Iterable[dict[str, Any]]:
        return ({"id": post.id, "caption": post.caption, "image": post.image_name()} for post in self.posts.values())

    def suspicions(self, texts: Mapping[str, str]) -> list[str]:
        warnings = []
        columns: dict[str, Callable[[Post], Sequence[str]]] = {
            "captions": lambda post: [post.caption],
            "reference explanations": lambda post: post.references(),
        }
        for name, known in columns.items():
            equal = sum(text.strip() in map(str.strip, known(self.posts[post])) for post, text in texts.items())
            if 2 * equal > len(texts):
                warnings.append(f"{equal:,} of {len(texts):,} texts equal the {name}. Is it the right column?")
        return warnings
