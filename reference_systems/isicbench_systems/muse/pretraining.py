"""ExMore's optional first stage: its encoder learns to detect sarcasm, on data in MMSD2.0's format."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from isicbench import InputError
from isicbench.data.pictures import Picture
from isicbench.support import console
from isicbench.support.formats import read_text
from isicbench.tasks.sampling import shuffled
from isicbench_systems.muse.exmore import BartText
from isicbench_systems.muse.model import Example, masked_mean
from isicbench_systems.training.loop import Objective, Progress, Schedule, fit

_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class LabelledPost:
    caption: str
    image: Picture
    sarcastic: bool


def read_detection_data(path: Path, images: Path, excluded: Collection[str]) -> list[LabelledPost]:
    """The posts of a JSON list of {image_id, text, label}, less those in `excluded`, in a fixed shuffled order."""
    try:
        records = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}). Use MMSD2.0's train.json.") from error
    posts = {}
    for number, record in enumerate(records if isinstance(records, list) else [None], 1):
        match record:
            case {"image_id": int() | str() as post, "text": str(caption), "label": 0 | 1 as label}:
                posts[str(post)] = LabelledPost(caption, Picture(images / f"{post}.jpg"), bool(label))
            case _:
                raise InputError(
                    f"{path}: entry {number} is not an object with an image_id (a string or a whole number), "
                    "a text and a label of 0 or 1. Use a list in MMSD2.0's format."
                )
    kept = [posts[post] for post in shuffled(posts, "pretraining") if post not in excluded]
    console.note(f"Pre-training on {len(kept):,} posts; {len(posts) - len(kept):,} val or test posts are dropped.")
    if len(kept) < 2:
        raise InputError(f"{path} leaves {console.counted(len(kept), 'post')} to pre-train on. Use a larger file.")
    if missing := [post.image.path for post in kept if not post.image.path.exists()]:
        count = console.counted(len(missing), "image")
        raise InputError(f"Could not find {count}, such as {missing[0]}. Check pretraining_images.")
    return kept


def pretrain(
    model: BartText,
    examples: Sequence[tuple[Example, bool]],
    schedule: Schedule,
    learning_rate: float,
    folder: Path,
    seed: int,
) -> Progress:
    """Train the text encoder and the cross-modal layers through a small head, which is then thrown away."""
    head = nn.Sequential(nn.Linear(model.width, model.width), nn.Tanh(), nn.Linear(model.width, 1)).to(model.device)
    detector = nn.ModuleList([model, head])

    def loss(batch: Sequence[tuple[Example, bool]]) -> Tensor:
        logits = head(masked_mean(*model.memory([example for example, _ in batch])))[:, 0]
        labels = torch.tensor([label for _, label in batch], dtype=torch.float, device=model.device)
        return nn.functional.binary_cross_entropy_with_logits(logits, labels)

    held_out = max(1, int(_HELD_OUT_SHARE * len(examples)))

    def validate() -> float:
        batches = [examples[:held_out][start : start + 32] for start in range(0, held_out, 32)]
        return sum(float(loss(batch)) * len(batch) for batch in batches) / held_out

    objective = Objective(examples[held_out:], lambda example: model.length(example[0]), loss, validate)
    return fit(detector, torch.optim.AdamW(detector.parameters(), learning_rate), objective, schedule, folder, seed)
