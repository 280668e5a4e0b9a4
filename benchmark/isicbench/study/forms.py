"""What raters get: a form each, and tables for crowd platforms. Neither names a system or an item."""

import html
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader

from isicbench.errors import InputError
from isicbench.reports.render import csv_text, is_formula
from isicbench.site.rendering import STATIC, templates
from isicbench.study import answers
from isicbench.study.choices import WORD_JOINER, in_one_cell
from isicbench.study.key import Key, Trial
from isicbench.study.studies import study_for
from isicbench.support import files
from isicbench.support.console import printable
from isicbench.tasks import Split

_IMAGE_SIDE = 480
_TEMPLATES = Path(__file__).with_name("templates")


def write_study(key: Key, split: Split, out: Path, key_path: Path) -> None:
    if key_path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"The key must not be in {out}, which raters get. Name another place with --key.")
    for path in (out, key_path):
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise InputError(f"{path} exists already, and answers may depend on it. Name a new place.")
    files.check_writable(key_path)
    items = sorted({trial.item for trial in key.trials}, key=lambda item: files.digest([key.study, item]))
    study = study_for(key.kind)
    pictures = {item: picture for item in items if (picture := study.picture(split, item))}
    split.task.image_files.require(pictures.values())

    with files.atomic(out.resolve()) as folder:
        if not split.task.built_in:  # the forms show the data set's images or texts
            files.hide_from_git(folder)
        names = {item: f"images/{number:03d}.jpg" for number, item in enumerate(pictures, 1)}
        for item, picture in pictures.items():
            files.write_bytes(folder / names[item], picture.jpeg(_IMAGE_SIDE))
        shown = {
            item: ({"image": names[item]} if item in names else {}) | study.shown(key, split, item) for item in items
        }
        inline = {item: picture.data_url(_IMAGE_SIDE) for item, picture in pictures.items()}
        _write_forms(key, split, shown, inline, folder / "forms")
        rows = [
            {"study": key.study, "rater": trial.rater, "trial": trial.id, **shown[trial.item]}
            | {"choices": in_one_cell(shown[trial.item]["choices"]), "text": _text(key, split, trial)}
            for trial in key.trials
        ]
        write_tables(rows, study.fields, folder)
        key.save(key_path)


def _text(key: Key, split: Split, trial: Trial) -> str:
    return study_for(key.kind).blinded(key, split, trial.item, key.texts[trial.condition][trial.item])


def _write_forms(
    key: Key, split: Split, shown: dict[str, dict[str, Any]], inline: dict[str, str], folder: Path
) -> None:
    template = templates(FileSystemLoader(_TEMPLATES)).get_template(study_for(key.kind).template(split.task))
    common = {"style": (STATIC / "site.css").read_text("utf-8"), "script": (_TEMPLATES / "form.js").read_text("utf-8")}
    for rater, trials in groupby(key.trials, lambda trial: trial.rater):
        cards = [
            {**shown[item], "image": inline.get(item)}
            | {"trials": [(trial.id, _text(key, split, trial)) for trial in own]}
            for item, own in groupby(trials, lambda trial: trial.item)
        ]
        page = template.render(
            study=key.study, rater=rater, format=answers.FORMAT, cards=cards, task=split.task, **common
        )
        files.write_bytes(folder / f"{rater}.html", page.encode())


def write_tables(rows: Sequence[Mapping[str, str]], answer_fields: Sequence[str], folder: Path) -> None:
    """Write the trials for crowd platforms. Raters see each text as it was written, and no cell is a formula."""
    blank = dict.fromkeys(answer_fields, "")
    files.write_bytes(folder / "crowd.csv", _table([{**row, **blank} for row in rows], _plain).encode("utf-8-sig"))
    files.write_bytes(folder / "crowd-html.csv", _table(rows, _escaped).encode("ascii"))


def _plain(text: str) -> str:
    text = printable("\n".join(text.replace("\t", " ").splitlines()))
    return WORD_JOINER + text if is_formula(text) else text


def _escaped(text: str) -> str:
    """Escape a cell that a platform pastes into its page. It is ASCII, because Mechanical Turk refuses emoji."""
    return html.escape(_plain(text)).replace("\n", "<br>").encode("ascii", "xmlcharrefreplace").decode()


def _table(rows: Sequence[Mapping[str, str]], cell: Callable[[str], str]) -> str:
    return csv_text([rows[0], *(map(cell, row.values()) for row in rows)])
