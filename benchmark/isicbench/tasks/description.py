"""What the site says of a task. A task's class sets these attributes."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple


class Paper(NamedTuple):
    authors: str
    year: int
    title: str
    url: str


class TaskDescription:
    purpose: ClassVar[str] = ""  # what a system must do, in a sentence
    terms: ClassVar[str] = ""  # a few sentences for its pages, which define the words that they use
    about_inputs: ClassVar[Mapping[str, str]] = {}  # what each input holds
    usual_inputs: ClassVar[tuple[str, ...]] = ()  # what a prompted model gets, in the site's steps for submitting
    paper: ClassVar[Paper | None] = None  # the one that introduced its kind
    introduction: ClassVar[Path | None] = None  # a template that introduces its kind on the site's front page
