"""Frozen image encoders. What they compute is cached by the image's content."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors import safe_open
from torch import Tensor, nn

from isicbench.data.hub import HubModel, load_pretrained
from isicbench.data.pictures import Picture
from isicbench.support import console
from isicbench.support.cache import Array, ArrayCache
from isicbench.support.cpu_kernels import cpu_kernels
from isicbench.support.devices import full_precision
from isicbench_systems.threads import prefetched

_IMAGES_ON_A_CPU, _IMAGES_ON_A_GPU = 8, 32
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
DINOV2 = HubModel(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {
        "config.json": "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
        "model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    },
)
VGG19 = HubModel("timm/vgg19.tv_in1k", "main")  # not pinned: it has never been loaded for a result of ours

Network = Callable[[Tensor], Tensor]  # normalised pixels (B, 3, side, side) to features (B, ...)


@dataclass(frozen=True)
class Encoder:
    signature: str  # names all that the features depend on
    side: int
    build: Callable[[torch.device], Network]
    crop: bool = True  # the central square; otherwise the whole image, squashed
    mean: tuple[float, ...] = _IMAGENET_MEAN
    std: tuple[float, ...] = _IMAGENET_STD

    def features(self, pictures: Sequence[Picture], device: torch.device) -> Tensor:
        """(len(pictures), ...) on the CPU. Stored in half precision, and the same whether cached or new."""
        by_digest = {picture.digest: picture for picture in pictures}

        def compute(digests: list[str]) -> Iterator[dict[str, Array]]:
            console.note(f"Encoding {console.counted(len(digests), 'image')}, once; the features are cached.")
            with torch.random.fork_rng(devices=[]):  # or a cold cache would change the weights that are drawn next
                network = self.build(device)
            size = _IMAGES_ON_A_CPU if device.type == "cpu" else _IMAGES_ON_A_GPU
            batches = [digests[start : start + size] for start in range(0, len(digests), size)]
            decoded = prefetched(self.decoded, ([by_digest[digest] for digest in batch] for batch in batches))
            with console.progress("Encoding images", len(digests)) as advance:
                for batch, images in zip(batches, decoded, strict=True):
                    with torch.inference_mode(), full_precision(), cpu_kernels(device):
                        features = network(self.normalised(images).to(device))
                    yield dict(zip(batch, features.half().cpu().numpy(), strict=True))
                    advance(len(batch))

        cache = ArrayCache("features", f"{self.signature},{self.side},{self.crop}")
        return torch.from_numpy(np.stack(cache.get_or_compute([p.digest for p in pictures], compute)))

    def decoded(self, pictures: Sequence[Picture]) -> Array:
        resize = ImageOps.fit if self.crop else Image.Image.resize
        return np.array([resize(one.open(), (self.side, self.side), Image.Resampling.BICUBIC) for one in pictures])

    def normalised(self, images: Array) -> Tensor:
        scaled = torch.from_numpy(images) / 255
        return ((scaled - torch.tensor(self.mean)) / torch.tensor(self.std)).permute(0, 3, 1, 2)


def load_dinov2(device: torch.device) -> nn.Module:
    from transformers import Dinov2Model

    model: nn.Module = load_pretrained(Dinov2Model, DINOV2.verified_folder(), dtype=torch.float32)
    return model.to(device).eval()


def dinov2_summary(model: nn.Module) -> Network:
    """The class token, and the subject's patches from two early layers, which still know its colours."""

    def network(pixels: Tensor) -> Tensor:
        output = model(pixels, output_hidden_states=True)
        summary, patches = output.last_hidden_state[:, :1], output.last_hidden_state[:, 1:]
        # Patches that resemble the class token are on the subject, not the background.
        weights = (10 * torch.cosine_similarity(summary, patches, dim=-1)).softmax(-1)[:, None]
        early = [weights @ output.hidden_states[layer][:, 1:] for layer in (2, 5)]
        return torch.cat([summary, *early], dim=-1)[:, 0]

    return network


def dinov2_grid(model: nn.Module) -> Network:
    """The last layer's patches, averaged down to the 7 × 7 regions that VGG-19 gives."""

    def network(pixels: Tensor) -> Tensor:
        patches = model(pixels).last_hidden_state[:, 1:].mT
        square = patches.unflatten(2, (math.isqrt(patches.shape[2]), -1))
        return nn.functional.adaptive_avg_pool2d(square.cpu(), 7).flatten(2).mT  # MPS lacks uneven pooling

    return network


def dinov2_regions(model: nn.Module) -> Network:
    """The class token, and the last layer's patches averaged down to 4 × 4 regions."""

    def network(pixels: Tensor) -> Tensor:
        states = model(pixels).last_hidden_state
        square = states[:, 1:].mT.unflatten(2, (math.isqrt(states.shape[1]), -1))
        return torch.cat([states[:, :1], nn.functional.adaptive_avg_pool2d(square, 4).flatten(2).mT], dim=1)

    return network


def vgg19_convolutions() -> nn.Sequential:
    """VGG-19 up to its last pooling, with the layers numbered as in the published weights."""
    layers: list[nn.Module] = []
    before = 3
    for channels, count in ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4)):
        for _ in range(count):
            layers += [nn.Conv2d(before, channels, 3, padding=1), nn.ReLU()]
            before = channels
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers)


def _vgg19_grid(device: torch.device) -> Network:
    model = vgg19_convolutions()
    with safe_open(VGG19.verified_folder() / "model.safetensors", "pt") as file:
        model.load_state_dict({name: file.get_tensor(f"features.{name}") for name in model.state_dict()})
    model.to(device).eval()
    return lambda pixels: model(pixels).flatten(2).mT


DINOV2_GRID = Encoder(f"{DINOV2.signature},grid-1", 140, lambda device: dinov2_grid(load_dinov2(device)), crop=False)
VGG19_GRID = Encoder(f"{VGG19.signature},grid-1", 224, _vgg19_grid, crop=False)
DINOV2_SUMMARY = Encoder(f"{DINOV2.signature},summary-1", 224, lambda device: dinov2_summary(load_dinov2(device)))
DINOV2_REGIONS = Encoder(f"{DINOV2.signature},regions-1", 224, lambda device: dinov2_regions(load_dinov2(device)))
PIXELS = Encoder("pixels-1", 32, lambda device: lambda pixels: pixels)
