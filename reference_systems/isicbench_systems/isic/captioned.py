"""Images with captions for a captioner to learn from: a task's split, or COCO's own files."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from isicbench import InputError
from isicbench.data.pictures import Picture
from isicbench.support import console
from isicbench.support.formats import read_text
from isicbench.tasks.isic.issues import tokenise
from isicbench.tasks.isic.split import REFERENCES, IsicSplit
from isicbench.tasks.sampling import shuffled

_HELD_OUT, _HELD_OUT_SHARE = 5_000, 0.1  # of COCO's images, whichever is fewer


@dataclass(frozen=True)
class Captioned:
    picture: Picture
    captions: Sequence[Sequence[str]]  # as words

    @property
    def references(self) -> list[str]:
        return [" ".join(words) for words in self.captions[:REFERENCES]]


def of_split(split: IsicSplit, count: int) -> list[Captioned]:
    return [Captioned(split.picture_of(image), split.task.training_captions(image, count)) for image in split.images]


def of_coco(paths: Sequence[Path], folder: Path, excluded: Collection[str]) -> tuple[list[Captioned], list[Captioned]]:
    """Train and val, from files such as captions_train2014.json, less the images whose names are in `excluded`."""
    captions: dict[str, list[list[str]]] = defaultdict(list)
    for path in paths:
        try:
            content = json.loads(read_text(path))
            names = {image["id"]: image["file_name"] for image in content["images"]}
            for annotation in content["annotations"]:
                captions[names[annotation["image_id"]]].append(tokenise(annotation["caption"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is not in the format of COCO's captions ({type(error).__name__}: {error}). "
                "Use a file such as captions_train2014.json."
            ) from error
    kept = [name for name in shuffled(captions, "held-out captions") if name not in excluded]
    console.note(f"Using {len(kept):,} captioned images; {len(captions) - len(kept):,} of the task's test are dropped.")
    if len(kept) < 2:
        raise InputError(f"The captions leave {len(kept)} images outside the task's test split. Add COCO's train2014.")
    found = {path.name: path for path in folder.rglob("*")}
    if missing := [name for name in kept if name not in found]:
        count = console.counted(len(missing), "image")
        raise InputError(f"{folder} lacks {count}, such as {missing[0]}. Unpack COCO's images there.")
    images = [Captioned(Picture(found[name]), captions[name]) for name in kept]
    held_out = max(1, min(_HELD_OUT, int(_HELD_OUT_SHARE * len(images))))
    return images[held_out:], images[:held_out]
