"""What every file format is read into: records with line numbers, a header, and the problems found."""

import re
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from isicbench.errors import InputError
from isicbench.submissions.model_output import answer_in
from isicbench.submissions.submission import DISPLAY_KEYS, FORMAT, Header
from isicbench.support.console import shorten
from isicbench.support.formats import version_fault
from isicbench.tasks.ablation import ABLATIONS

MAX_TEXT_CHARACTERS = 10_000
MAX_RECORD_CHARACTERS = 1 << 20
MAX_RECORDS = 1_000_000
MAX_PROBLEMS = 1_000
ROUNDING_HINT = "Spreadsheets and floats round long ids; keep the id column as text and export it again."

ID_KEYS = ("id", "pid", "image_id")
TEXT_KEYS = ("prediction", "text", "output", "explanation", "caption")  # they mark a table's header, or a record

_FLOAT = re.compile(r"\d+([.,]\d+)?[eE]\+?\d+|\d+\.\d*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Problem(NamedTuple):
    line: int | None
    cause: str


class SubmissionError(InputError):
    """A submission is refused. `problems` has every cause, and the message the first few."""

    def __init__(self, label: str, problems: list[Problem]) -> None:
        self.label, self.problems = label, problems
        super().__init__(self.listing(10))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.label, self.problems)

    def listing(self, most: int | None = None) -> str:
        lines = [f"{self.label}{f':{line}' if line else ''}: {cause}" for line, cause in self.problems[:most]]
        if more := len(self.problems) - len(lines):
            lines.append(f"... and {more:,} more. `isicbench validate` lists them all.")
        return "\n".join(lines)


class Record(NamedTuple):
    line: int
    id: str
    text: str
    by_image: bool = False  # from a format that is keyed by image, and may hold other tasks' images
    ablated: Mapping[str, str] = {}  # input -> the text with that one swapped


class RawRecord(NamedTuple):
    """A JSON object or a table's row, of which it is not yet known what is the id and what the text."""

    line: int
    fields: Mapping[str, Any]


@dataclass
class ParsedFile:
    label: str
    header: Header | None = None
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rows: list[RawRecord] = field(default_factory=list)  # they become records once their fields are chosen
    unwrapped: int = 0  # the texts that held more than their answer
    counts_lines: bool = True  # False for a JSON document, where `line` is the number of a record

    def problem(self, line: int | None, cause: str) -> None:
        self.problems.append(Problem(line, cause))
        if len(self.problems) >= MAX_PROBLEMS:
            raise self.refusal(line, f"stopped reading after {MAX_PROBLEMS:,} problems.")

    def refusal(self, line: int | None, cause: str) -> SubmissionError:
        """Return the error for a fatal problem, with all the earlier ones."""
        return self.error([*self.problems, Problem(line, cause)])

    def error(self, problems: list[Problem]) -> SubmissionError:
        if not self.counts_lines:
            problems = [Problem(None, f"record {number}: {cause}" if number else cause) for number, cause in problems]
        return SubmissionError(self.label, problems)

    def add(
        self, line: int, item: Any, text: Any, *, by_image: bool = False, prompt: str = "", ablated: Any = None
    ) -> None:
        self._check_count(line, self.records)
        if isinstance(text, str) and len(text) <= MAX_RECORD_CHARACTERS and (answer := answer_in(text, prompt)) != text:
            text, self.unwrapped = answer, self.unwrapped + 1
        if fault := _text_fault(text):
            self.problem(line, fault)
            text = ""  # the id still counts, so that it is not reported as missing too
        if isinstance(item, bool) or not isinstance(item, str | int | float):
            self.problem(line, f"the id is {_kind(item)}. Write it as a string.")
        elif isinstance(item, float) or _FLOAT.fullmatch(str(item).strip()):
            self.problem(line, f"the id {shorten(str(item))} was rounded through a float. {ROUNDING_HINT}")
        elif not str(item).strip():
            self.problem(line, "the id is empty.")
        else:
            self.records.append(Record(line, str(item).strip(), text, by_image, self._ablated(line, ablated)))

    def _ablated(self, line: int, given: Any) -> dict[str, str]:
        """Return the texts of `run --ablate`. A field of that name in another shape is the user's own."""
        texts = {name: given[name] for name in ABLATIONS if name in given} if isinstance(given, dict) else {}
        for name, text in texts.items():
            if fault := _text_fault(text):
                self.problem(line, f"`ablated.{name}`: {fault}")
        return {name: "" if _text_fault(text) else answer_in(text) for name, text in texts.items()}

    def add_row(self, line: int, fields: Any) -> None:
        if not isinstance(fields, dict):
            self.problem(line, 'expected an object, such as {"id": "...", "text": "..."}.')
        elif "isicbench" in fields:
            self.add_header(line, fields)
        else:
            self._check_count(line, self.rows)
            self.rows.append(RawRecord(line, fields))

    def _check_count(self, line: int, found: Sized) -> None:
        if len(found) >= MAX_RECORDS:
            raise self.refusal(line, f"over {MAX_RECORDS:,} records, more than any task has items.")

    def add_header(self, line: int, fields: Mapping[str, Any]) -> None:
        if fault := version_fault(fields.get("isicbench", FORMAT), FORMAT):
            raise self.refusal(line, fault)
        if self.header:
            self.problem(line, "a second header. If you joined several files, keep only the first header.")
            return
        expected: dict[str, tuple[type, str]] = {"run": (dict, "an object")}
        expected |= dict.fromkeys(("uses", "trained_against"), (list, "a list of strings"))
        accepted: dict[str, Any] = {}
        for key in Header.__dataclass_fields__:
            kind, wording = expected.get(key, (str, "a string"))
            if (value := fields.get(key)) is None:
                continue
            if key in DISPLAY_KEYS:  # other tools use these names too, so no value is a fault
                if isinstance(value, str | int | float) and not _text_fault(str(value)):
                    accepted[key] = str(value)
                continue
            strings = value if kind is list and isinstance(value, list) else [value] if kind is str else []
            if not isinstance(value, kind) or not all(isinstance(string, str) for string in strings):
                self.problem(line, f"`{key}` in the header must be {wording}.")
            elif fault := next(filter(None, map(_text_fault, strings)), None):
                self.problem(line, f"`{key}` in the header: {fault}")
            else:
                accepted[key] = value
        self.header = Header(**accepted)


def submittable_answer(reply: str) -> str:
    """Return the answer in a model's reply as a submission could hold it. One that is too long is no answer."""
    answer = answer_in(reply.strip()).encode(errors="replace").decode()
    return answer if len(answer) <= MAX_TEXT_CHARACTERS else ""


def named_ids(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """The keys that hold the id, going by their names."""
    ids = candidate_keys(tuple(fields))[0]
    if "id" not in ids:
        return ids
    # COCO numbers its annotations with `id`, beside the image that they are about.
    return ("image_id",) if isinstance(fields["id"], int) and "/" in str(fields.get("image_id")) else ("id",)


@lru_cache(64)
def candidate_keys(keys: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the keys whose names suggest an id, and those that suggest a text, in any case and spacing."""

    def among(accepted: Iterable[str]) -> tuple[str, ...]:
        return tuple(key for key in keys if re.sub("[ -]", "_", key.strip().lower()) in accepted)

    return among(ID_KEYS), among(TEXT_KEYS)


def _text_fault(text: Any) -> str | None:
    if not isinstance(text, str):
        return f'the text is {_kind(text)}. Write a string, or "" for no answer.'
    if len(text) > MAX_TEXT_CHARACTERS:
        return f"the text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}."
    if _SURROGATE.search(text):
        return "the text holds half of a UTF-16 surrogate pair, likely an emoji cut in two. Remove it."
    return None


def _kind(value: Any) -> str:
    kinds = {type(None): "null", bool: "true or false", int: "a number", float: "a number", list: "a list"}
    return kinds.get(type(value), "an object")
