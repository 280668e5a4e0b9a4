"""A built-in MuSE task: a few dozen made-up posts with drawn images, for trying the tools."""

import tomllib
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from isicbench.data import prepared
from isicbench.data.pictures import save_drawing
from isicbench.tasks.muse.more_files import Post
from isicbench.tasks.muse.split import MuseSplit, image_name
from isicbench.tasks.muse.task import MuseTask


@cache
def made_up_posts() -> dict[str, dict[str, dict[str, Any]]]:
    """split -> id -> the post, its scene and its sign."""
    listed = tomllib.loads(Path(__file__).with_name("mini_posts.toml").read_text(encoding="utf-8"))
    return {
        split: {f"mini-{split}-{number:02d}": entry for number, entry in enumerate(entries, 1)}
        for split, entries in listed.items()
    }


class MiniTask(MuseTask):
    built_in = True

    @cached_property
    def folder(self) -> Path:
        return prepared.folder(f"muse-mini-{self.spec.version}")

    def _build(self, name: str) -> MuseSplit:
        entries = made_up_posts()[name]
        posts = [Post(post, entry["caption"], entry["explanation"]) for post, entry in entries.items()]
        with_text = {post for post, entry in entries.items() if "sign" in entry}
        subsets = {"non_ocr": entries.keys() - with_text, "ocr": with_text}
        return MuseSplit(self, name, posts, subsets if name == "test" else {})

    def _supply_pictures(self, download: bool) -> None:
        from isicbench.tasks.muse.scenes import draw_scene

        for entries in made_up_posts().values():
            for post, entry in entries.items():
                drawing = draw_scene(entry["scene"], entry.get("sign"), post)
                save_drawing(drawing, self.picture(image_name(post)).path, "JPEG", quality=90)
