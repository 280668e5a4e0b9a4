"""The model behind `meaning`: an NLI model with a LoRA adapter (Hu et al., 2022), trained on rated explanations."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench.data.hub import HubModel
from isicbench.devices import full_precision
from isicbench.metrics.muse.nli import NliModel

if TYPE_CHECKING:
    from torch import Tensor

BASE = NliModel(
    HubModel(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        {
            "config.json": "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
            "model.safetensors": "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
            "tokenizer.json": "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
        },
    )
)
LORA_SCALE = 2


def log_odds(logits: "Tensor") -> "Tensor":
    """Of the first label, entailment, against the other two. Training makes its sigmoid the expected credit."""
    return logits[..., 0] - logits[..., 1:].logsumexp(-1)


def add_adapter(model: Any, path: Path) -> None:
    """Merge it into a FastDeberta's weights, so that it costs no time."""
    import torch
    from safetensors.torch import load_file

    adapter = {name: weight.to(model.device, torch.float32) for name, weight in load_file(path).items()}
    with torch.no_grad(), full_precision():
        for layer in sorted({name.partition(".lora_")[0] for name in adapter}):
            change = adapter[f"{layer}.lora_B.default.weight"] @ adapter[f"{layer}.lora_A.default.weight"]
            model.model.get_submodule(layer).weight.add_(change, alpha=LORA_SCALE)
