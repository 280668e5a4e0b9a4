"""An RSA speaker and a prompted model, over any image-to-text model.

The speaker puts the target, its cell and the distractors into one batch of the model's own `generate`, and gives
every row the same RSA scores. All rows then say the same words, so caches and beams need no code of ours.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import accumulate, chain
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from isicbench import Context, InputError
from isicbench.data.pictures import Picture
from isicbench.running.prompting.conversation import IMAGE_SIDE, ConversationSettings, Messages, pictures_in
from isicbench.running.prompting.prompted_system import PromptedSystem
from isicbench.running.system import StreamingSystem
from isicbench.running.tracing import Trace
from isicbench.support.devices import resolve_device
from isicbench.tasks import Item
from isicbench.tasks.isic.split import IsicItem
from isicbench_systems.isic.decoding import Rationality
from isicbench_systems.isic.rsa import speaker_log_p
from isicbench_systems.isic.scenes import Sides, pool_of, sides_of, target_of
from isicbench_systems.isic.tracing import build_trace
from isicbench_systems.threads import prefetched
from isicbench_systems.vlm.model import DEFAULT_MODEL, Images, ImageToText

_ROWS_AT_ONCE = 32
_REQUESTS_SORTED = 256  # few enough that an image which several of them share stays in the encoder's cache
_MOST_PADDING = 1024  # tokens in a batch, which cost about as much as one more batch


@dataclass(frozen=True)
class ModelSettings:
    model: str = DEFAULT_MODEL
    revision: str = ""
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"  # α magnifies the rounding of the shorter ones
    beams: PositiveInt = 1
    max_tokens: PositiveInt = 32
    cache: bool = True  # False is the oracle: torch's own kernels, and no encodings, keys or values are kept


@dataclass(frozen=True)
class PromptedSettings(ModelSettings, ConversationSettings):
    pass


@dataclass(frozen=True)
class SpeakerSettings(ModelSettings):
    image_side: PositiveInt = IMAGE_SIDE  # a larger image is shrunk to this
    prompt: str = ""
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    beta: Annotated[float, Field(ge=0, le=1)] = 0.0
    pool_size: PositiveInt = 3  # how many of a task's pool to use, on each side


def _load_model(settings: ModelSettings, device: str, image_side: int) -> ImageToText:
    options = resolve_device(device), settings.dtype, settings.cache, image_side
    return ImageToText(settings.model, settings.revision, *options)


class Prompted(PromptedSystem):
    """It gets the conversation that a chat endpoint gets."""

    batch_items = 16
    decoding_settings = ("beams", "max_tokens")

    def __init__(self, context: Context) -> None:
        self.settings = context.parse_settings(PromptedSettings)
        super().__init__(context, self.settings)

    def load(self, items: Sequence[Item]) -> None:
        super().load(items)
        self.model = _load_model(self.settings, self.context.device, self.conversation.image_side)
        if not self.model.takes_prompts:
            raise InputError(
                f"{self.settings.model} has no chat template, so it cannot be prompted. Set another model."
            )

    def configuration(self) -> dict[str, Any]:
        own = {field.name: getattr(self.settings, field.name) for field in fields(ModelSettings)}
        return own | {"model": self.model.signature} | super().configuration()

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        settings, model = self.settings, self.model
        for alike, conversations, images in prefetched(self._with_images, self._by_length([*chain(*work)])):
            inputs = model.chat_inputs(conversations, images)
            texts = map(model.text, model.generate(inputs, settings.beams, settings.max_tokens))
            yield {item.id: text for items, text in zip(alike, texts, strict=True) for item in items}

    def _by_length(self, items: Sequence[Item]) -> Iterator[list[list[Item]]]:
        """Batches of requests of like length, so that a long one pads few others. A request is a list of its items."""
        requests = list(self.by_request(items).values())
        for start in range(0, len(requests), _REQUESTS_SORTED):
            nearby = requests[start : start + _REQUESTS_SORTED]
            lengths = [self.model.text_length(self.messages(alike[0])) for alike in nearby]
            waiting = sorted(range(len(nearby)), key=lambda place: (lengths[place], -place))
            while waiting:
                batch, padding = [waiting.pop()], 0
                while waiting and len(batch) < self.batch_items:
                    if (padding := padding + lengths[batch[0]] - lengths[waiting[-1]]) > _MOST_PADDING:
                        break
                    batch.append(waiting.pop())
                yield [nearby[place] for place in batch]

    def _with_images(self, alike: list[list[Item]]) -> tuple[list[list[Item]], list[Messages], Images]:
        conversations = [self.messages(items[0]) for items in alike]
        return alike, conversations, self.model.decode_images(chain(*map(pictures_in, conversations)))


class Speaker(StreamingSystem[IsicItem]):
    batch_items = 16
    decoding_settings = ("alpha", "beta", "pool_size", "beams", "max_tokens")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        paper = {"beams": 5, "pool_size": 40} if context.profile == "paper" else {}
        self.settings = context.parse_settings(SpeakerSettings, paper)

    def load(self, items: Sequence[IsicItem]) -> None:
        for item in items:
            target_of(item)
        self.template = self.settings.prompt or items[0].default_prompt()
        self.model = _load_model(self.settings, self.context.device, self.settings.image_side)
        self.model.drop_generation_settings()

    def configuration(self) -> dict[str, Any]:
        return asdict(self.settings) | {"model": self.model.signature, "prompt": self.template}

    def stream(self, work: Sequence[Sequence[IsicItem]]) -> Iterator[Mapping[str, str]]:
        for scenes, images in prefetched(self._with_images, self._parts(work)):
            yield dict(zip(scenes, map(self.model.text, self._speak([*scenes.values()], images)), strict=True))

    def _parts(self, work: Sequence[Sequence[IsicItem]]) -> Iterator[dict[str, Sides]]:
        """The scenes of each call of the model, by id."""
        for batch in work:
            scenes = [(item.id, self._scene(item)) for item in batch]
            rows = self.settings.beams * max(len(scene.pictures) for _, scene in scenes)
            size = max(1, _ROWS_AT_ONCE // rows)
            yield from (dict(scenes[start : start + size]) for start in range(0, len(scenes), size))

    def _with_images(self, scenes: dict[str, Sides]) -> tuple[dict[str, Sides], Images]:
        return scenes, self.model.decode_images(picture for scene in scenes.values() for picture in scene.pictures)

    def trace(self, item: IsicItem) -> Trace:
        settings, scene = self.settings, self._scene(item)
        (tokens,) = self._speak([scene])
        log_ps: list[Tensor] = []

        def spell(token: int) -> str:
            return str(self.model.tokenizer.decode([token])).strip() or "␣"

        def replay(_: Tensor, logits: Tensor) -> Tensor:
            said = torch.tensor([tokens[len(log_ps)]], device=logits.device)
            log_ps.append(logits.log_softmax(-1))
            return torch.full_like(logits, -torch.inf).index_fill(1, said, 0)

        self.model.generate(self._inputs(scene.pictures), 1, len(tokens), replay)
        speaker = Rationality(settings.alpha, settings.beta, settings.max_tokens)
        return build_trace(
            self.model.text(tokens), tokens[: len(log_ps)], log_ps, scene, len(scene.cell), speaker, spell
        )

    def _scene(self, item: IsicItem) -> Sides:
        """A user's own pool, which has no key, is used whole."""
        pool = pool_of(item) if self.settings.alpha else None
        return sides_of(item, pool, self.settings.pool_size if pool and pool.key else None)

    def _inputs(self, pictures: Sequence[Picture], images: Images | None = None) -> Any:
        return self.model.inputs(pictures, [self.template] * len(pictures), images)

    def _speak(self, scenes: Sequence[Sides], images: Images | None = None) -> list[list[int]]:
        settings, sizes = self.settings, [len(scene.pictures) for scene in scenes]

        def rsa_scores(_: Tensor, logits: Tensor) -> Tensor:
            by_image = logits.log_softmax(-1).unflatten(0, (sum(sizes), -1))  # (images, beams, V)
            scores = [
                speaker_log_p(log_p.transpose(0, 1), len(cell), settings.alpha, settings.beta).repeat(len(log_p), 1)
                for log_p, (cell, _) in zip(by_image.split(sizes), scenes, strict=True)
            ]
            return torch.cat(scores)

        inputs = self._inputs([picture for scene in scenes for picture in scene.pictures], images)
        rows = self.model.generate(inputs, settings.beams, settings.max_tokens, rsa_scores if settings.alpha else None)
        return [rows[target] for target in accumulate(sizes[:-1], initial=0)]
