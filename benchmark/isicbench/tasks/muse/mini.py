"""A built-in MuSE task: a few dozen made-up posts with drawn images, for trying the tools."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from isicbench.data.pictures import save_drawing
from isicbench.tasks.muse.split import MuseSplit, Post
from isicbench.tasks.muse.task import MuseTask
from isicbench.tasks.sampling import pick

_SIDE = 224


@cache
def made_up_posts() -> dict[str, dict[str, dict[str, Any]]]:
    """split -> id -> the post, its scene and its sign."""
    listed = tomllib.loads(Path(__file__).with_name("mini_posts.toml").read_text(encoding="utf-8"))
    return {
        split: {f"mini-{split}-{number:02d}": entry for number, entry in enumerate(entries, 1)}
        for split, entries in listed.items()
    }


class MiniTask(MuseTask):
    data_folder = "muse-mini-{version}"
    built_in = True

    def _build(self, name: str) -> MuseSplit:
        entries = made_up_posts()[name]
        posts = [Post(post, entry["caption"], entry["explanation"]) for post, entry in entries.items()]
        with_text = {post for post, entry in entries.items() if "sign" in entry}
        subsets = {"non_ocr": entries.keys() - with_text, "ocr": with_text}
        return MuseSplit(self, name, posts, subsets if name == "test" else {})

    def _supply_pictures(self, download: bool) -> None:
        for entries in made_up_posts().values():
            for post, entry in entries.items():
                drawing = draw_scene(entry["scene"], entry.get("sign"), post)
                save_drawing(drawing, self.picture(f"{post}.jpg").path, "JPEG", quality=90)


def draw_scene(scene: str, sign: str | None, key: str) -> Image.Image:
    """One of a few scenes, shifted by `key`, with the words of `sign` across the top."""
    image = Image.new("RGB", (_SIDE, _SIDE), {"rain": "slategrey", "snow": "steelblue"}.get(scene, "linen"))
    pen = ImageDraw.Draw(image)
    x, y = (_SIDE // 2 + pick(range(-15, 16), f"{key}/{axis}") for axis in "xy")
    scattered = [tuple(pick(range(_SIDE), f"{key}/{number}/{axis}") for axis in "xy") for number in range(70)]
    match scene:
        case "rain":
            for left, top in scattered:
                pen.line((left, top, left - 4, top + 16), "lightblue", 2)
        case "snow":
            pen.rectangle((0, y + 40, _SIDE, _SIDE), "white")
            for flake in scattered:
                pen.circle(flake, 3, "white")
        case "queue":
            for left in range(x - 110, _SIDE, 26):
                pen.circle((left, y), 9, "peru")
                pen.rectangle((left - 9, y + 10, left + 9, y + 60), pick(("navy", "teal"), f"{key}/{left}"))
        case "traffic":
            pen.rectangle((0, y - 40, _SIDE, y + 80), "dimgrey")
            for left in range(x - 130, _SIDE, 48):
                for top in (y - 30, y + 8, y + 46):
                    pen.rounded_rectangle((left, top, left + 42, top + 24), 7, pick(("red", "gold"), f"{left}/{top}"))
        case "plate":
            pen.circle((x, y + 20), 75, "white", "grey", 3)
            pen.circle((x, y + 20), 9, "darkgreen")
        case "crack":
            pen.rounded_rectangle((x - 45, y - 50, x + 45, y + 90), 10, "black")
            for left, top in scattered[:9]:
                pen.line((x, y, x - 40 + left % 80, y - 45 + top % 130), "white", 1)
        case "signal":
            for bar in range(4):
                box = (x - 70 + 36 * bar, y + 40 - 26 * bar, x - 44 + 36 * bar, y + 70)
                pen.rectangle(box, None if bar else "red", "grey", 2)
    if sign:
        pen.rectangle((0, 0, _SIDE, 44), "white", "black", 2)
        pen.text((_SIDE // 2, 22), sign, "black", anchor="mm", font_size=22)
    return image
