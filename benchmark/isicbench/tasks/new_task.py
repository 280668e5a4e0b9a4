"""Writing the folder of a new task, with made-up tables and drawn images."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from isicbench.data.pictures import save_drawing
from isicbench.errors import InputError, unknown
from isicbench.support import files
from isicbench.tasks.isic import shapes
from isicbench.tasks.muse.mini import draw_scene, made_up_posts

_SHAPES = {"train": 64, "val": 12, "test": 24}

_Content = tuple[str, Image.Image | Sequence[Sequence[str]]]  # a file's name, and its image or its rows


def write_task(folder: Path, kind: str | None = None) -> None:
    """Write a starter task. No existing file is replaced."""
    if (kind := kind or next(iter(_STARTERS))) not in _STARTERS:
        raise unknown("kind", kind, _STARTERS)
    contents = dict(_STARTERS[kind]())
    if taken := [name for name in ("task.toml", *contents) if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already. Name a new folder.")
    for name, content in contents.items():
        if isinstance(content, Image.Image):
            save_drawing(content, folder / name, "PNG")
        else:
            csv.writer(table := io.StringIO(), lineterminator="\n").writerows(content)
            files.write_bytes(folder / name, table.getvalue().encode())
    files.write_bytes(folder / "task.toml", (Path(__file__).with_name("starters") / f"{kind}.toml").read_bytes())


def _shapes() -> Iterator[_Content]:
    captions = [["image", "caption"]]
    for split, size in _SHAPES.items():
        rows = [["image", "issue", "value"]]
        for image in (f"images/{split}-{number:02d}.png" for number in range(size)):
            labels = {issue: value for issue, (value,) in shapes.labels_of(image).items()}
            labels["striped"] = "yes" if labels.pop("pattern") == "striped" else "no"
            rows += [[image, issue, value] for issue, value in labels.items()]
            captions += [[image, caption] for caption in shapes.captions_of(image)]
            yield image, Image.fromarray(shapes.pixels_of(image).repeat(4, 0).repeat(4, 1))
        yield f"{split}.csv", rows
    yield "captions.csv", captions


def _posts() -> Iterator[_Content]:
    for split, posts in made_up_posts().items():
        rows = [["image", "caption", "reference"]]
        for number, post in enumerate(posts.values()):
            rows.append([image := f"images/{split}-{number:02d}.png", post["caption"], post["explanation"]])
            yield image, draw_scene(post["scene"], post.get("sign"), image)
        yield f"{split}.csv", rows


_STARTERS = {"isic": _shapes, "explanation": _posts}
