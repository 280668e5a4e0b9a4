"""What the neural metrics share: one transformer at a time, in float32, on batches with little padding."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from tokenizers import Encoding, Tokenizer

from isicbench.data.hub import HubModel, load_pretrained
from isicbench.metrics.base import Floats
from isicbench.metrics.text_metric import Pair, PairMetric, Rows
from isicbench.support import console
from isicbench.support.cache import Array
from isicbench.support.devices import full_precision, resolve_device

_TOKENS_AT_ONCE = {"cpu": 512}  # on a CPU, larger batches are no faster and hold more padding
_TOKENS_ON_A_GPU = 8192


@dataclass(frozen=True)
class MetricModel:
    weights: HubModel
    max_tokens: int
    options: Mapping[str, Any] = field(default_factory=dict)

    def tokenise(self, inputs: Sequence[str] | Sequence[tuple[str, str]]) -> list[Encoding]:
        """Tokenise by the model's own tokenizer.json, so that no version of transformers can change the ids."""
        tokenizer = _tokenizer(self.weights.verified_folder(), self.max_tokens)
        return [tokenizer.encode(one) if isinstance(one, str) else tokenizer.encode(*one) for one in inputs]

    def load(self, device: str) -> Any:
        from transformers import AutoModel

        model = load_pretrained(AutoModel, self.weights.verified_folder(), dtype="float32", **self.options)
        return model.to(resolve_device(device)).eval()


@cache
def _tokenizer(folder: Path, max_tokens: int) -> Tokenizer:
    tokenizer: Tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def forward(model: Any, encodings: Sequence[Encoding], task: str) -> Iterator[dict[int, Array]]:
    """Batch by batch, the model's first output for each encoding, by its position and without padding."""
    import torch

    from isicbench.support.cpu_kernels import cpu_kernels

    budget = _TOKENS_AT_ONCE.get(model.device.type, _TOKENS_ON_A_GPU)
    waiting = sorted(range(len(encodings)), key=lambda position: len(encodings[position]))
    with console.progress(task, len(waiting)) as advance:
        while waiting:
            longest = len(encodings[waiting[-1]])
            batch = [waiting.pop()]
            # A text much shorter than the batch's longest starts a new batch.
            while waiting and (len(batch) + 1) * longest <= budget and 4 * len(encodings[waiting[-1]]) >= 3 * longest:
                batch.append(waiting.pop())
            ids = torch.full((len(batch), longest), model.config.pad_token_id)
            mask = torch.zeros_like(ids)
            for row, position in enumerate(batch):
                ids[row, : len(encodings[position])] = torch.tensor(encodings[position].ids)
                mask[row, : len(encodings[position])] = 1
            with torch.inference_mode(), full_precision(), cpu_kernels(model.device):
                output = model(ids.to(model.device), attention_mask=mask.to(model.device))[0].cpu().numpy()
            yield {
                position: row[: len(encodings[position])] if row.ndim == 2 else row
                for position, row in zip(batch, output, strict=True)
            }
            advance(len(batch))


class NeuralMetric(PairMetric):
    """Its rows hold the scores, then whether a text was cut. A blank prediction scores 0 without the model."""

    lexical = False
    libraries = ()  # the pinned revision fixes the scores
    transformer: ClassVar[MetricModel]
    _cut = 0
    _model: Any = None

    @abstractmethod
    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterable[Rows]: ...

    def depends_on(self) -> Sequence[str]:
        return [self.transformer.weights.signature]

    def fetch(self, origin: Path | None) -> None:
        if self.device not in ("auto", "cpu"):
            resolve_device(self.device)  # a missing device is reported before any scoring
        self.transformer.weights.folder()

    def load(self) -> Any:
        return self.transformer.load(self.device)

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        yield {pair: [0.0] * (len(self.names) + 1) for pair in pairs if not pair.prediction.strip()}
        if written := [pair for pair in pairs if pair.prediction.strip()]:
            if (model := self._model) is None:
                console.note(f"Scoring {console.counted(len(written), 'new pair')} with the model of {self.family}.")
                model = self.load()
            self._model = model if self.keeps_model else None
            yield from self.score_with(model, written)

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        rows = super().item_rows(texts)
        self._cut = int(rows[:, -2].sum())
        return rows

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        cut = f"Cut {console.counted(self._cut, 'text')} at {self.transformer.max_tokens} tokens for {self.family}."
        return [cut] if self._cut else []
