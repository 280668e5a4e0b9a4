"""The model behind `meaning`: an NLI model with a LoRA adapter (Hu et al., 2022), trained on rated explanations."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench.data.hub import HubModel
from isicbench.errors import MissingResource
from isicbench.metrics.neural.nli import NliModel
from isicbench.support import files
from isicbench.support.devices import full_precision

if TYPE_CHECKING:
    from torch import Tensor

BASE = NliModel(
    HubModel(
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
        "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
        {
            "config.json": "7f9d420b616691c5b575bab8839719aefbddc656d8e1316519414b097ce43e3d",
            "model.safetensors": "c03cd208bf920b4fbbb182a0535859a566e8acc3477d2b536bf87b769978524b",
            "tokenizer.json": "7aa118770f066a74530d161c7d0b994d0629cc0ff3a0df213f184192773f960a",
        },
    )
)
ADAPTER = Path(__file__).with_name("meaning.safetensors")  # scripts/meaning/ trains it
ADAPTER_SHA256 = "4da94d7daa75914d9e8e4ba9574c886bb0260dd37e7991adbb05cba37e744259"
LORA_SCALE = 2


def log_odds(logits: "Tensor") -> "Tensor":
    """Of the first label, entailment, against the other two. Training makes its sigmoid the expected credit."""
    return logits[..., 0] - logits[..., 1:].logsumexp(-1)


def verified_adapter() -> Path:
    if not (ADAPTER.exists() and files.file_digest(ADAPTER) == ADAPTER_SHA256):
        raise MissingResource(f"{ADAPTER} is missing or damaged. Install isicbench again.")
    return ADAPTER


def add_adapter(model: Any, path: Path) -> None:
    """Merge it into a FastDeberta's weights, so that it costs no time."""
    import torch
    from safetensors.torch import load_file

    adapter = {name: weight.to(model.device, torch.float32) for name, weight in load_file(path).items()}
    with torch.no_grad(), full_precision():
        for layer in sorted({name.partition(".lora_")[0] for name in adapter}):
            change = adapter[f"{layer}.lora_B.default.weight"] @ adapter[f"{layer}.lora_A.default.weight"]
            model.model.get_submodule(layer).weight.add_(change, alpha=LORA_SCALE)
