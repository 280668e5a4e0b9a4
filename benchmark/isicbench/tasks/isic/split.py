"""An ISIC split: (image, issue) items, each with two partitions drawn as frozen pools."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.support import files
from isicbench.tasks.base import Split
from isicbench.tasks.isic.issues import IssueTask
from isicbench.tasks.isic.language import Question, as_question
from isicbench.tasks.item import DESCRIBE, Item, Setting, unit_of
from isicbench.tasks.sampling import pick, shuffled

POOL_SIZE = 40
MENTION_POOLS_PER_ISSUE = 4
REFERENCES = 5  # of an image's captions, the first so many
_LOOK_AHEAD = 50  # images of a species
_BY_GROUP = "In one short sentence, describe the target only, by what sets its group apart."
_BY_GROUP_ALONE = "In one short sentence, say what sets Group A apart."

Labels = Mapping[str, Mapping[str, Sequence[str]]]  # image -> issue -> true values
Draw = tuple[list[str], list[str]]  # the names in a pool's cell, and its distractors


@dataclass(frozen=True)
class Pool:
    """One sample from a partition. The target's cell is `cell` plus the target, which may be in it already."""

    key: str  # opaque: it tells neither the issue nor the value. Empty for a user's own pictures
    cell: tuple[Picture, ...]
    distractors: tuple[Picture, ...]


@dataclass(frozen=True)
class IsicItem(Item):
    issue: str | None = None
    mention: Pool | None = None
    value: Pool | None = None
    question: Question | None = field(default=None, repr=False, compare=False)  # the issue, in its task's words

    @property
    def pool(self) -> Pool | None:
        """The partition, for a system that declares one."""
        return self.mention or self.value

    @property
    def batch_key(self) -> str:
        return self.pool.key if self.pool else unit_of(self.id)

    def pictures(self) -> Iterator[Picture]:
        yield from super().pictures()
        for pool in filter(None, (self.mention, self.value)):
            yield from pool.cell
            yield from pool.distractors

    def to_json(self) -> dict[str, Any]:
        record = super().to_json() | ({} if self.issue is None else {"issue": self.issue})
        for partition, pool in (("mention", self.mention), ("value", self.value)):
            if pool:
                sides = {"cell": dict.fromkeys(filter(None, (self.image, *pool.cell))), "distractors": pool.distractors}
                record[partition] = {side: [str(one.path) for one in pictures] for side, pictures in sides.items()}
        return record

    def default_prompt(self) -> str:
        if not self._question:
            return DESCRIBE
        template = self._question.template
        return template if self.image else template.replace(" that describes the image", "")

    def comparison_prompt(self) -> str:
        return self.default_prompt() if self._question else _BY_GROUP if self.image else _BY_GROUP_ALONE

    def prompt_fields(self) -> dict[str, str | None]:
        asked = self._question
        fields = {"question": asked.text, "part": asked.part, "aspect": asked.aspect} if asked else {}
        return super().prompt_fields() | fields

    def groups(self) -> tuple[Sequence[Picture], Sequence[Picture]] | None:
        pool = self.pool
        return ([other for other in pool.cell if other != self.image], pool.distractors) if pool else None

    @property
    def _question(self) -> Question | None:
        return self.question or (Question(as_question(self.issue)) if self.issue else None)


class IsicSplit(Split):
    task: IssueTask["IsicSplit"]
    references_in_digest = False

    def __init__(
        self,
        task: IssueTask["IsicSplit"],
        name: str,
        issues: Mapping[str, Sequence[str]],
        labels: Labels,
        cells: Labels | None = None,
        pool_size: int | None = None,
        ids: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`issues` gives, for every image of the split, the issues of its items; `labels` may lack images.

        The `value` partition goes by `cells` where that is given, and else by the true `labels`. An image's
        items are named after their issues, unless `ids` names them.
        """
        self._cells, self._pool_size = cells, pool_size or POOL_SIZE
        self.images = sorted(issues)
        self.issues = issues
        self.labels = {image: labels[image] for image in self.images if image in labels}
        units = ids or {image: [f"{image}#{issue}" for issue in issues[image]] for image in self.images}
        super().__init__(task, name, {image: units[image] for image in self.images if issues[image]})

    def pairs(self) -> Iterator[tuple[str, str, str]]:
        """(id, image, issue) of every item."""
        for image, ids in self.units.items():
            for item, issue in zip(ids, self.issues[image], strict=True):
                yield item, image, issue

    def answers(self, image: str, texts: Mapping[str, str]) -> list[tuple[str, str]]:
        """(issue, text) for those of an image's items that `texts` has."""
        items = zip(self.units[image], self.issues[image], strict=True)
        return [(issue, texts[item]) for item, issue in items if item in texts]

    def true_values(self, image: str, issue: str) -> Sequence[str]:
        return self.labels.get(image, {}).get(issue, ())

    def picked_value(self, image: str, issue: str) -> str | None:
        """The one value that the `value` partition is about."""
        values = self._cells[image][issue] if self._cells else self.true_values(image, issue)
        return pick(sorted(values), f"value/{image}#{issue}") if values else None

    def captions(self, image: str) -> Sequence[str]:
        return self.task.captions()[image]

    def references(self, item: str) -> Sequence[str]:
        image = item if item in self.issues else unit_of(item)
        return self.captions(image)[:REFERENCES] if self.task.has_captions() else ()

    def issue_of(self, item: str) -> str:
        return item.rpartition("#")[2]

    def listing(self) -> Sequence[str]:
        return self.images

    def answer_key(self, item: str) -> dict[str, Any]:
        image, issue = unit_of(item), self.issue_of(item)
        captions = {"references": list(self.captions(image))} if self.task.has_captions() else {}
        return {"values": list(self.true_values(image, issue)) if image in self.labels else None, **captions}

    def gold(self, item: str) -> dict[str, str]:
        caption = {"reference": self.references(item)[0]} if self.task.has_captions() else {}
        return {"true values": ", ".join(self.true_values(unit_of(item), self.issue_of(item))), **caption}

    def setting(self, item: str, track: str) -> Setting:
        issue = self.issue_of(item)
        question, title = self.task.question(issue).text, self.task.issue_title(issue)
        if track not in self.task.partitions or item not in self._pools(track)[0]:
            return Setting(question)
        assigned, draws = self._pools(track)
        grouping = f"The cell holds images whose human captions mention the {title}."
        if track != "mention":
            value = self.task.value_title(issue, self.picked_value(unit_of(item), issue) or "").replace("_", " ")
            grouping = f"The cell holds images with the same answer as the target: {value}."
        return Setting(question, grouping, *(list(map(self._picture, side)) for side in draws[assigned[item]]))

    @cached_property
    def _picture(self) -> Callable[[str], Picture]:
        return cache(self.task.picture)

    def item_record(self, item: str, text: str) -> dict[str, Any]:
        image, issue = unit_of(item), self.issue_of(item)
        true = list(self.true_values(image, issue)) if image in self.labels else None
        return {"image": image, "issue": issue, "true_values": true, **super().item_record(item, text)}

    def model_answer(self, item: str) -> str | None:
        issue = self.issue_of(item)
        values = self.true_values(unit_of(item), issue)
        return self.task.describe({issue: values}) if values else None

    def sample_order(self, seed: int) -> Iterator[str]:
        """Yield labelled images first. The species take turns, and each prefers an image with an unseen issue."""
        seen: set[str] = set()
        for is_labelled in (True, False):
            waiting = defaultdict(list)
            for image in super().sample_order(seed):
                if (image in self.labels) == is_labelled:
                    waiting[self.task.species(image)].append(image)
            turns = shuffled(waiting, f"species/{seed}")
            while turns := [species for species in turns if waiting[species]]:
                for own in map(waiting.__getitem__, turns):
                    image = next((one for one in own[:_LOOK_AHEAD] if not seen.issuperset(self.issues[one])), own[0])
                    own.remove(image)
                    seen.update(self.issues[image])
                    yield image

    def lack_of_variety(self, units: Collection[str]) -> str | None:
        some, whole = (len(set(map(self.task.species, images))) for images in (units, self.units))
        return f"{some} of {whole} {self.task.groups_name}" if some < min(whole, len(units)) else None

    def frozen_content(self) -> Any:
        pools = {partition: self._pools(partition) for partition in self.task.partitions}
        return {"ids": self.ids, "pools": pools, "labels": self.labels}

    def items(self, uses: Collection[str]) -> list[IsicItem]:
        wanted = [partition for partition in self.task.partitions if f"{partition}-partition" in uses]
        pictures = {image: self.task.picture(image) for image in self.images}
        pool_of = {partition: self._pools_by_item(partition, pictures) for partition in wanted}
        named = {issue for issues in self.issues.values() for issue in issues} if "issue-name" in uses else ()
        questions = {issue: self.task.question(issue) for issue in named}
        return [
            IsicItem(
                item,
                pictures[image] if "image" in uses else None,
                issue if "issue-name" in uses else None,
                question=questions.get(issue),
                **{partition: pool_of[partition][item] for partition in wanted},
            )
            for item, image, issue in self.pairs()
            if all(item in pool_of[partition] for partition in wanted)
        ]

    def export(self) -> Iterable[dict[str, Any]]:
        for item, image, issue in self.pairs():
            record: dict[str, Any] = {"id": item, "image": image, "issue": issue}
            for partition in self.task.partitions:
                assigned, draws = self._pools(partition)
                if item in assigned:
                    cell, distractors = draws[assigned[item]]
                    whole_cell = [image, *(other for other in cell if other != image)]
                    record[partition] = {"cell": whole_cell, "distractors": distractors}
            yield record

    def _pools_by_item(self, partition: str, pictures: Mapping[str, Picture]) -> dict[str, Pool]:
        assigned, draws = self._pools(partition)
        pools = {
            name: Pool(files.digest(draw)[:16], *(tuple(pictures[image] for image in side) for side in draw))
            for name, draw in draws.items()
        }
        return {item: pools[name] for item, name in assigned.items()}

    def _pools(self, partition: str) -> tuple[dict[str, str], dict[str, Draw]]:
        """The name of each item's pool, and each pool's images."""
        return self._mention_pools if partition == "mention" else self._value_pools

    @cached_property
    def _mention_pools(self) -> tuple[dict[str, str], dict[str, Draw]]:
        assigned, draws = {}, {}
        for item, _, issue in self.pairs():
            name = assigned[item] = f"mention/{issue}/{pick(range(MENTION_POOLS_PER_ISSUE), f'pool/{item}')}"
            if name not in draws:
                draws[name] = self._draw(name, {image: issue in self.issues[image] for image in self.images})
        return assigned, draws

    @cached_property
    def _value_pools(self) -> tuple[dict[str, str], dict[str, Draw]]:
        by_issue: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for image, labels in (self._cells or self.labels).items():
            for issue, values in labels.items():
                by_issue[issue][image] = values
        drawers = {issue: self._value_drawer(issue, values_of) for issue, values_of in by_issue.items()}
        assigned, draws = {}, {}
        for item, image, issue in self.pairs():
            if value := self.picked_value(image, issue):
                name = assigned[item] = f"value/{issue}/{value}"
                if name not in draws:
                    draws[name] = drawers[issue](name, value)
        return assigned, draws

    def _value_drawer(self, issue: str, values_of: Mapping[str, Sequence[str]]) -> Callable[[str, str], Draw]:
        """A function from a pool's name and its value to its images."""
        return lambda name, value: self._draw(name, {image: value in own for image, own in values_of.items()})

    def _draw(self, name: str, in_cell: Mapping[str, bool]) -> Draw:
        return (
            shuffled([image for image, inside in in_cell.items() if inside], name, self._pool_size),
            shuffled([image for image, inside in in_cell.items() if not inside], name, self._pool_size),
        )
