"""An item: the inputs that a system gets for one prediction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.support.console import counted, shorten
from isicbench.tasks.display import facts_html, pictures_html

DESCRIBE = "Describe the image in one short sentence."


@dataclass(frozen=True, repr=False)
class Item:
    """The inputs for one prediction. An input that the system did not declare is None."""

    id: str
    image: Picture | None

    def __init_subclass__(cls) -> None:
        if "__repr__" not in vars(cls):  # or `dataclass` would write one that lists every picture of a pool
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        texts = [f"{name}={shorten(text, 60)!r}" for name, text in self._texts().items()]
        count = len({*self.pictures()})
        return (
            f"<{type(self).__name__} {', '.join([repr(self.id), *texts, *[counted(count, 'picture')] * bool(count)])}>"
        )

    def _repr_html_(self) -> str:
        groups = zip(("cell", "distractors"), self.groups() or (), strict=False)
        shown = {"image": list(filter(None, [self.image])), **dict(groups)}
        pictures = [(name, pictures_html(own, name)) for name, own in shown.items()]
        return facts_html(self.id, [*pictures, *self._texts().items()])

    def _texts(self) -> dict[str, str]:
        inputs = {one.name: getattr(self, one.name) for one in fields(self) if one.repr and one.name != "id"}
        return {name: str(value) for name, value in inputs.items() if isinstance(value, str | int | float)}

    @property
    def batch_key(self) -> str:
        """Items with the same key share work, so the runner hands them over together."""
        return self.id

    def pictures(self) -> Iterable[Picture]:
        return [self.image] if self.image else []

    def to_json(self) -> dict[str, Any]:
        """The id and the declared inputs, with images as paths."""
        return {"id": self.id, **({"image": str(self.image.path)} if self.image else {})}

    def default_prompt(self) -> str:
        """Return the template for a prompted model."""
        return DESCRIBE

    def comparison_prompt(self) -> str:
        """Return the template for a model that is also shown the item's `groups`."""
        return self.default_prompt()

    def prompt_fields(self) -> dict[str, str | None]:
        """What a template may name. None where the task, or the system's `uses`, does not give it."""
        return dict.fromkeys(("caption", "question", "part", "aspect"))

    def groups(self) -> tuple[Sequence[Picture], Sequence[Picture]] | None:
        """The other images of the item's own group, and those of the group that it is compared with."""
        return None


def unit_of(item: str) -> str:
    """The image or post behind an id. The items of a unit that has several are `<unit>#<anything>`."""
    return item.rpartition("#")[0] or item


def pictures_of(items: Iterable[Item]) -> set[Picture]:
    # Items share their pools' pictures, and identity is far cheaper to hash than a path.
    return set({id(picture): picture for item in items for picture in item.pictures()}.values())


@dataclass(frozen=True)
class Setting:
    """What an item asks, for a person who reads its predictions."""

    question: str
    grouping: str = ""  # a sentence on what its cell is
    cell: Sequence[Picture] = ()  # it may hold the target
    distractors: Sequence[Picture] = ()
