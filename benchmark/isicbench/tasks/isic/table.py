"""An ISIC task from a user's tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from isicbench.data.catalogue import TaskSpec
from isicbench.data.cells import texts_in
from isicbench.data.csv_files import read_columns
from isicbench.errors import InputError
from isicbench.support import console
from isicbench.tasks.base import Defaults
from isicbench.tasks.folder import FolderTask, image_name
from isicbench.tasks.isic.labelled import LabelledData, LabelledTask
from isicbench.tasks.isic.language import Language, Question
from isicbench.tasks.isic.readers.phrases import spelling
from isicbench.tasks.isic.readers.table_language import TableLanguage
from isicbench.tasks.isic.readers.yes_no import Attribute
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.table_labels import read_tables


class TableTask(FolderTask[IsicSplit], LabelledTask):
    @classmethod
    def defaults(cls, spec: TaskSpec) -> Defaults:
        cider, human = (["cider"], ["human"]) if spec.options["captions"] else ([], [])
        controls = ["blind_template", "hedge", "describe_all", *human, "oracle"]
        return Defaults(["alignment", "coverage", "claims", *cider, "diversity"], controls, "resolution")

    @property
    def language(self) -> Language:
        return self._cached("language", lambda: TableLanguage(self.values, self.spec.options["words"]))

    def question(self, issue: str) -> Question:
        if issue.endswith("?"):
            return Question(issue)
        if attribute := Attribute.of(issue, self.values[issue]):
            return Question(f"Is it true that {attribute.sentence(attribute.yes)}?")
        return Question(f"What is the {self.issue_title(issue)}?")

    def value_title(self, issue: str, value: str) -> str:
        attribute = Attribute.of(issue, self.values[issue])
        return ("yes" if value == attribute.yes else "no") if attribute else value

    def training_captions(self, image: str, count: int) -> list[list[str]]:
        """Without human captions, a sentence for each of the image's issues."""
        labels = next(labels[image] for labels in self.data.splits.values() if image in labels)
        captions = self.data.captions.get(image, ())[:count] or [
            self.describe({issue: labels[issue]}) for issue in labels
        ]
        return [[word.strip(".,;!?") for word in spelling(caption).split()] for caption in captions]

    def read(self) -> LabelledData:
        # Test comes first, so that no edit of train changes its spellings.
        tables = {split: self.table(split) for split in reversed(list(self.spec.splits))}
        splits = read_tables(tables, self.spec.options["words"])
        return LabelledData(splits, captions=self._read_captions([image for one in splits.values() for image in one]))

    def _prepare(self, origin: Path | None, images: bool) -> None:
        super()._prepare(origin, images)
        if isinstance(self.language, TableLanguage):  # a subclass may have its own
            if self.language.attributes:
                console.note(f"Read as yes/no issues: {', '.join(self.language.attributes)}.")
            for warning in self.language.warnings():
                console.warn(warning)

    def _read_captions(self, images: Sequence[str]) -> Mapping[str, Sequence[str]]:
        captions: dict[str, dict[str, None]] = {image: {} for image in images}
        paths, unlabelled = [self.file(name) for name in self.spec.options["captions"]], []
        for path in paths:
            for line, (cell, caption) in read_columns(path, (("image",), ("caption", "text"))):
                if (image := image_name(cell, f"{path}:{line}")) not in captions:
                    unlabelled.append(image)
                else:
                    captions[image] |= dict.fromkeys(texts_in(caption, f"{path}:{line}"))
        if unlabelled:
            count = console.counted(len(unlabelled), "caption")
            console.note(f"Left out {count} of images that no split has, such as {unlabelled[0]}.")
        if paths and (lacking := [image for image in images if not captions[image]]):
            raise InputError(
                f"{paths[0]}: no caption for {console.counted(len(lacking), 'image')}, such as {lacking[0]}. "
                "Give each one, or remove `captions` from task.toml."
            )
        return {image: list(own) for image, own in captions.items() if own}
