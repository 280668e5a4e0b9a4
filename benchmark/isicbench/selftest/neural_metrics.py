"""The neural metrics' own code, over their architectures with random weights."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from torch.nn.functional import gelu, linear, scaled_dot_product_attention

from isicbench.data.hub import HubModel
from isicbench.metrics.neural.embeddings import BertScore, SentBert
from isicbench.metrics.neural.inference import NeuralMetric, forward
from isicbench.metrics.neural.meaning import Meaning, add_adapter, verified_adapter
from isicbench.metrics.neural.nli import LABELS, Inference
from isicbench.metrics.text_metric import Pair
from isicbench.selftest.case import Case, Outcome, Setup, sketch
from isicbench.selftest.random_models import PAD, noise, posts, random_weights, saved_model
from isicbench.support.cpu_kernels import cpu_kernels
from isicbench.tasks.corpus import TextCorpus

_WORDS = 400


@dataclass(frozen=True)
class _LocalModel(HubModel):
    def folder(self) -> Path:
        return Path(self.repository)


def _sizes(width: int, layers: int) -> dict[str, Any]:
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": max(2, width // 64)}
    return {**sizes, "num_hidden_layers": layers, "vocab_size": _WORDS, "pad_token_id": PAD}


def _roberta(paper: bool) -> Any:
    return transformers.RobertaModel(transformers.RobertaConfig(**_sizes(1024 if paper else 32, 17)))


def _bert(paper: bool) -> Any:
    return transformers.BertModel(transformers.BertConfig(**(_sizes(768, 12) if paper else _sizes(32, 2))))


def _deberta(paper: bool, width: int = 768, layers: int = 6) -> Any:
    relative: dict[str, Any] = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
    relative |= {"share_att_key": True, "norm_rel_ebd": "layer_norm", "position_biased_input": False}
    labels = dict(enumerate([*reversed(LABELS), "neutral"]))
    config = transformers.DebertaV2Config(**(_sizes(width, layers) if paper else _sizes(32, 2)), **relative)
    config.update({"id2label": labels, "label2id": {label: number for number, label in labels.items()}})
    config.pooler_hidden_size = config.hidden_size
    return transformers.DebertaV2ForSequenceClassification(config)


def _scores(kind: type[NeuralMetric], build: Any, setup: Setup) -> Outcome:
    folder = saved_model(setup.folder / kind.family, partial(build, setup.paper), _WORDS)
    transformer = replace(kind.transformer, weights=_LocalModel(str(folder), "random"))
    metric = type(kind.__name__, (kind,), {"transformer": transformer})(TextCorpus([]))
    model, pairs = transformer.load(setup.device_name), [Pair(post.caption, post.explanation) for post in posts()[:8]]
    if kind is Meaning:
        verified_adapter()
        add_adapter(model, _random_adapter(model, folder / "adapter.safetensors"))
    scores = {pair: row[:-1] for batch in metric.score_with(model, pairs) for pair, row in batch.items()}
    # With random weights all texts look alike, so the scores alone would show little.
    batches = forward(model, transformer.tokenise([pair.prediction for pair in pairs]), kind.family)
    states = {position: torch.tensor(output) for batch in batches for position, output in batch.items()}
    return {
        "scores": sketch([torch.tensor([scores[pair] for pair in pairs], dtype=torch.float64)]),
        "states": sketch(states[position] for position in range(len(pairs))),
    }


def _random_adapter(model: Any, path: Path) -> Path:
    adapter = {}
    for name, layer in model.model.named_modules():
        if name.endswith(("value_proj", "intermediate.dense")):
            adapter[f"{name}.lora_A.default.weight"] = torch.empty(4, layer.in_features)
            adapter[f"{name}.lora_B.default.weight"] = torch.empty(layer.out_features, 4)
    save_file({name: weight / 4 for name, weight in random_weights(adapter).items()}, path)
    return path


@torch.inference_mode()
def _kernels(setup: Setup) -> Outcome:
    """Large enough for `cpu_kernels` to replace torch's."""
    x, weight, bias = (noise(str(shape), *shape).to(setup.device) for shape in ((2, 600, 64), (200, 64), (200,)))
    with cpu_kernels(setup.device):
        return {
            "linear": sketch([linear(x, weight, bias)]),
            "attention": sketch([scaled_dot_product_attention(x[None], x.flip(1)[None], x.flip(2)[None])]),
            "GELU": sketch([gelu(x, approximate="tanh")]),
        }


def _strided_attention(setup: Setup) -> Outcome:
    """Some releases of torch get this wrong on MPS. Each number of queries takes another kernel there."""
    outcome: Outcome = {}
    for queries, keys in ((1, 24), (8, 24), (24, 24), (1, 1100)):
        packed = noise("attention", 2, keys, 3 * 4 * 64).to(setup.device)
        query, key, value = (part.unflatten(-1, (4, 64)).transpose(1, 2) for part in packed.chunk(3, -1))
        allowed = (noise("mask", 2, 1, 1, keys) > -1).to(setup.device)
        attended = (scaled_dot_product_attention(query[:, :, :queries], key, value, mask) for mask in (None, allowed))
        outcome[f"{queries} × {keys}"] = sketch(attended)
    return outcome


CASES = [
    Case("attention on strided inputs", _strided_attention),
    *(
        Case(kind.family, partial(_scores, kind, build))
        for kind, build in ((BertScore, _roberta), (SentBert, _bert), (Inference, _deberta))
    ),
    Case(Meaning.family, partial(_scores, Meaning, partial(_deberta, width=1024, layers=24))),
    Case("linear layers, attention and GELU", _kernels),
]
