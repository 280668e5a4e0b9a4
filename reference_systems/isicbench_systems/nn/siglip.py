"""SigLIP (Zhai et al., 2023), which embeds images and texts in one space."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from isicbench.data.hub import HubModel, load_pretrained
from isicbench.support import console
from isicbench.support.cache import Array, ArrayCache
from isicbench.support.cpu_kernels import cpu_kernels
from isicbench.support.devices import full_precision
from isicbench_systems.nn.encoders import Encoder, Network

SIGLIP = HubModel(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    {
        "config.json": "cd85b3d28829722820bcb89a2cfbb4160e55fd359249a3044da724166a8d9688",
        "model.safetensors": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    },
)
_TEXTS_AT_ONCE = 32
_TEXT_TOKENS = 64  # it was trained on texts padded to this length, and reads its embedding from the last position


def load_image_tower(device: torch.device) -> Any:
    from transformers import SiglipVisionModel

    return load_pretrained(SiglipVisionModel, SIGLIP.verified_folder(), dtype=torch.float32).to(device).eval()


def _summary(device: torch.device) -> Network:
    model = load_image_tower(device)
    return lambda pixels: model(pixels).pooler_output


SIGLIP_SUMMARY = Encoder(f"{SIGLIP.signature},pooled-1", 224, _summary, crop=False, mean=(0.5,), std=(0.5,))


def embed_texts(texts: Sequence[str], device: torch.device) -> Tensor:
    """(len(texts), 768) on the CPU, cached as the images' features are."""

    def compute(missing: list[str]) -> Iterator[dict[str, Array]]:
        from tokenizers import Tokenizer
        from transformers import SiglipTextModel

        folder = SIGLIP.verified_folder()
        with torch.random.fork_rng(devices=[]):
            model = load_pretrained(SiglipTextModel, folder, dtype=torch.float32).to(device).eval()
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.enable_truncation(_TEXT_TOKENS)
        tokenizer.enable_padding(pad_id=tokenizer.token_to_id("</s>"), length=_TEXT_TOKENS)
        with console.progress("Encoding texts", len(missing)) as advance:
            for start in range(0, len(missing), _TEXTS_AT_ONCE):
                batch = missing[start : start + _TEXTS_AT_ONCE]
                tokens = torch.tensor([one.ids for one in tokenizer.encode_batch(batch)], device=device)
                with torch.inference_mode(), full_precision(), cpu_kernels(device):
                    embedded = model(tokens).pooler_output
                yield dict(zip(batch, embedded.half().cpu().numpy(), strict=True))
                advance(len(batch))

    cache = ArrayCache("features", f"{SIGLIP.signature},text-1")
    return torch.from_numpy(np.stack(cache.get_or_compute(texts, compute)))
