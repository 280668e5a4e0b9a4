"""What raters get: a form each, and a table for crowd platforms. Neither names a system or an item."""

from itertools import groupby
from pathlib import Path
from typing import Any

from isicbench import files
from isicbench.errors import InputError
from isicbench.reports.formats import as_csv
from isicbench.running.prompts import as_question
from isicbench.site.rendering import STATIC, templates
from isicbench.study import answers
from isicbench.study.key import ADEQUACY, Key
from isicbench.tasks import Split

_IMAGE_SIDE = 480


def write_study(key: Key, split: Split, out: Path, key_path: Path) -> None:
    if key_path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"The key must not be in {out}, which raters get. Name another place with --key.")
    for path in (out, key_path):
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise InputError(f"{path} exists already, and answers may depend on it. Name a new place.")
    files.check_writable(key_path)
    items = sorted({trial.item for trial in key.trials}, key=lambda item: files.digest([key.study, item]))
    if not key.choices:
        split.task.require_pictures(map(split.picture_of, items))

    with files.atomic(out.resolve()) as folder:
        if not (key.choices or split.task.built_in):  # the forms show private people's posts
            files.hide_from_git(folder)
        shown: dict[str, dict[str, Any]] = {}
        inline = {}
        for number, item in enumerate(items, 1):
            if key.choices:
                choices = [choice.replace("_", " ") for choice in key.choices[item]]
                shown[item] = {"question": as_question(item.rpartition("#")[2]), "choices": choices}
            else:
                picture = split.picture_of(item)
                shown[item] = {"image": f"images/{number:03d}.jpg", **split.gold(item), "choices": list(ADEQUACY)}
                files.write_bytes(folder / shown[item]["image"], picture.jpeg(_IMAGE_SIDE))
                inline[item] = picture.data_url(_IMAGE_SIDE)
        _write_forms(key, shown, inline, folder / "forms")
        blank = dict.fromkeys(("answer",) if key.choices else ("adequacy", "fluency"), "")
        rows = [
            {"study": key.study, "rater": trial.rater, "trial": trial.id, **shown[trial.item]}
            | {
                "choices": "|".join(shown[trial.item]["choices"]),
                "text": key.texts[trial.condition][trial.item],
                **blank,
            }
            for trial in key.trials
        ]
        files.write_bytes(folder / "crowd.csv", as_csv(rows).encode("utf-8-sig"))
        key.save(key_path)


def _write_forms(key: Key, shown: dict[str, dict[str, Any]], inline: dict[str, str], folder: Path) -> None:
    template = templates().get_template("study_isic.html" if key.choices else "study_muse.html")
    common = {
        name: (STATIC / file).read_text("utf-8") for name, file in (("style", "site.css"), ("script", "study.js"))
    }
    about_birds = any(item.rpartition("#")[2].startswith("has_") for item in shown)
    for rater, trials in groupby(key.trials, lambda trial: trial.rater):
        cards = [
            {**shown[item], "image": inline.get(item)}
            | {"trials": [(trial.id, key.texts[trial.condition][item]) for trial in own]}
            for item, own in groupby(trials, lambda trial: trial.item)
        ]
        page = template.render(
            study=key.study, rater=rater, format=answers.FORMAT, cards=cards, about_birds=about_birds, **common
        )
        files.write_bytes(folder / f"{rater}.html", page.encode())
