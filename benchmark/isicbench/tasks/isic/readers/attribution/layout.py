"""From a reply's layout to plain lines, each with the side that its heading, row or column is about."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from isicbench.tasks.isic.readers.attribution.referents import Referents, Side

_FINAL_ANSWER = re.compile(
    r"(?:^|(?<=[.!?]\s)|(?<=[,{]))[^\w\n]{0,20}(?:(?:so|thus|step \d+)\W+)?(?:(?:my|the|final|revised|best|short) )*"
    r"(?:answer|conclusion|verdict)[^\w\n:]*(?::|$)|\b(?:final|my|the) answer(?: is|:| ?[—–-] )",
    re.MULTILINE,
)
_REASONS = re.compile(r"\blet(?:'s| me| us)\b|\bstep\b|\bfirst,|\bcandidates\b|^1\. ", re.MULTILINE)
_BOLD_ENDING = re.compile(r"\n\n(?=\*\*[^\n]{1,300}\s*\Z)(?![^\n:]*(?:other|distractor|group b|bottom))")
_RULE = re.compile(r"[\s|:+-]*")
_TICK = re.compile(r"\W*(?:[✓✔✅☑]|yes|all|true|present)\W*")
_CROSS = re.compile(r"\W*(?:[✗✘❌×]|no|none|false|absent|n/a)\W*")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s")
_HEADING = re.compile(r"\s*#.*|.*:[\s*_]*|\s*(\*\*|__)[^*]+\1\s*")
_DIFFERS = re.compile(r"\b(?:how|where|why) (?:it|they|each)\b|\bdiffer\w* from\b")
_LABEL = re.compile(r"((?:\W*\d+\.)?[^:.,;]{1,60})[:=→]")

HasTopic = Callable[[str], object]


def final_answer(text: str) -> str | None:
    """What follows the last "Answer:", or the bold line that ends a text in steps, if it has one."""
    marks = [*_FINAL_ANSWER.finditer(text)] or ([*_BOLD_ENDING.finditer(text)] if _REASONS.search(text) else [])
    answers = (text[found.end() :] for found in reversed(marks))
    return next((answer.lstrip("*_: \n") for answer in answers if re.search(r"\w", answer)), None)


def with_plain_json(text: str) -> str:
    """A JSON object becomes a line for each value, after the keys that lead to it."""

    def lines(value: Any, keys: str) -> Iterator[str]:
        if isinstance(value, dict):
            yield from (line for key, part in value.items() for line in lines(part, f"{keys} {key}"))
        elif isinstance(value, list):
            yield from (line for part in value for line in lines(part, keys))
        else:
            yield f"{keys.strip()}: {value}".replace("_", " ")

    for opening, closing in ("[]", "{}"):
        start, end = text.find(opening), text.rfind(closing) + 1
        with suppress(ValueError, RecursionError):
            if "{" in text[start:end] and start <= text.find("{"):
                return "\n".join([text[:start], *lines(json.loads(text[start:end]), ""), text[end:]])
    return text


def lines_with_sides(text: str, referents: Referents, has_topic: HasTopic) -> Iterator[tuple[str, Side]]:
    section, heading, is_empty = Side.TARGET, "", False
    for line in _without_tables(text.split("\n"), referents, has_topic):
        if not line.strip():
            if not (is_empty or heading.startswith("#")):
                section = Side.TARGET
            continue
        is_nested = bool(_BULLET.match(line)) > bool(_BULLET.match(heading)) or _indent(line) > _indent(heading)
        if _BULLET.match(heading) and _BULLET.match(line) and not is_nested:
            section = Side.TARGET
        plain, is_empty = line.replace("_", " "), False
        named = _side_of_heading(plain, referents)
        if _HEADING.fullmatch(line) or (named and len(line.split()) <= 4 and not has_topic(plain) and ":" not in line):
            if named or not (is_nested or (has_topic(plain) and not line.startswith("#"))):
                section, heading = named or Side.TARGET, line
            is_empty = True
        label = _LABEL.match(plain)
        if label and referents.side(label[1]) is Side.OTHERS:
            yield plain[label.end() :], Side.OTHERS
        else:
            yield plain, (label and referents.side(label[1])) or section


def _side_of_heading(line: str, referents: Referents) -> Side | None:
    """In "The target has X. The others have:", the last sentence is the heading."""
    return referents.side(re.split(r"(?<!vs)[.;] |\b(?:while|whereas|but)\b", line.strip())[-1])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _without_tables(lines: Sequence[str], referents: Referents, has_topic: HasTopic) -> Iterator[str]:
    for is_table, group in groupby(lines, lambda line: "|" in line or "\t" in line.strip()):
        own = list(group)
        rows = [re.split(r"\s*[|\t]\s*", line.strip().removeprefix("|").removesuffix("|").strip()) for line in own]
        rows = [row for row, line in zip(rows, own, strict=True) if not _RULE.fullmatch(line)]
        yield from _table(rows, referents, has_topic) if is_table and len(rows) > 1 else own


def _table(rows: Sequence[Sequence[str]], referents: Referents, has_topic: HasTopic) -> Iterator[str]:
    """A line for each cell that is about the target."""
    header, *body = rows
    columns = [None if has_topic(cell) and not referents.side(cell) else referents.side(cell) for cell in header]
    # Under "Species | How it differs", each row is another image, and "it" is not the target.
    names_target = any(
        side is Side.TARGET and not _DIFFERS.search(cell) for cell, side in zip(header, columns, strict=True)
    )
    lists_images = any(map(_DIFFERS.search, header)) and not any(has_topic(row[0]) for row in body)
    if not names_target and (columns[0] is Side.OTHERS or lists_images):
        return
    if any(columns[1:]):
        kept = [at for at, side in enumerate(columns) if side is Side.TARGET]
        for row in body:
            for at in kept or [at for at, side in enumerate(columns) if at and not side][:1]:
                yield _labelled("" if columns[0] else row[0], row[at] if at < len(row) else "")
        return
    sides = [next(filter(None, (referents.side(cell) for cell in row if not has_topic(cell))), None) for row in body]
    if any(sides) or any(map(has_topic, header[1:])) > any(has_topic(row[0]) for row in body):
        chosen = [row for row, side in zip(body, sides, strict=True) if side is Side.TARGET]
        for row in chosen[:1] if any(map(has_topic, header)) and chosen else chosen or _unnamed(body, sides):
            yield from map(_labelled, (name if has_topic(name) else "" for name in header), row)
    else:
        yield from (_labelled(label, ", ".join(cells)) for label, *cells in rows)


def _unnamed(rows: Sequence[Sequence[str]], sides: Sequence[Side | None]) -> list[Sequence[str]]:
    return [row for row, side in zip(rows, sides, strict=True) if not side]


def _labelled(label: str, cell: str) -> str:
    if _TICK.fullmatch(cell):
        return f"{label}."
    if _CROSS.fullmatch(cell):
        return f"no {label}."
    return f"{label}: {cell}." if label else f"{cell}."
