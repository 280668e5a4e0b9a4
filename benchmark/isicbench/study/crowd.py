"""The trials as tables for crowd platforms. Raters see each text as it was written, and no cell is a formula."""

import html
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from isicbench.support import files
from isicbench.support.console import printable
from isicbench.support.spreadsheets import csv_text, is_formula

_WORD_JOINER = "\u2060"  # invisible, unlike the usual apostrophe, and no spreadsheet trims it


def write_tables(rows: Sequence[Mapping[str, str]], answer_fields: Sequence[str], folder: Path) -> None:
    blank = dict.fromkeys(answer_fields, "")
    files.write_bytes(folder / "crowd.csv", _table([{**row, **blank} for row in rows], _plain).encode("utf-8-sig"))
    files.write_bytes(folder / "crowd-html.csv", _table(rows, _escaped).encode("ascii"))


def _plain(text: str) -> str:
    text = printable("\n".join(text.replace("\t", " ").splitlines()))
    return _WORD_JOINER + text if is_formula(text) else text


def _escaped(text: str) -> str:
    """For a platform that pastes cells into its page. In ASCII, because Mechanical Turk refuses emoji."""
    return html.escape(_plain(text)).replace("\n", "<br>").encode("ascii", "xmlcharrefreplace").decode()


def _table(rows: Sequence[Mapping[str, str]], cell: Callable[[str], str]) -> str:
    return csv_text([rows[0], *(map(cell, row.values()) for row in rows)])
