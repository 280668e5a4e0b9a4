"""`meaning`, which ranks MuSE: the rating that a text can expect, by a learned judge.

The judge is an NLI model with a LoRA adapter (Hu et al., 2022), trained on rated explanations.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench.data.hub import HubModel
from isicbench.errors import MissingResource
from isicbench.metrics.columns import Score
from isicbench.metrics.neural.inference import NeuralMetric, forward
from isicbench.metrics.neural.nli import NliModel
from isicbench.metrics.text_metric import ADDED, Pair, Rows
from isicbench.support import files
from isicbench.support.devices import full_precision
from isicbench.tasks import Task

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
_MOST_WORDS = 340  # with a reference, they fit the model's 512 tokens
_SHORTEST_LOOP = 4  # words; fewer may be emphasis, as in "very, very bad"
_INVISIBLE = ("Cf", "Mn")  # format characters, and accents once they are split off
_PLAIN_SIGNS = str.maketrans("‘’ʼ“”«»–—", '\'\'\'""""--')
# Only a model that has seen MORE's references would write its mask, so it is dropped from both sides.
_ACCOUNT = re.compile(r"(?:< ?user ?>|@user\b)(?: ?'s\b)?")
_LINE_WITHOUT_A_STOP = re.compile(r"(?<=\w)[ *]*\n")
_MARKUP = re.compile(r"""[^\w.,;:!?'"$£€%&/()+=-]|_|(?<!\w)-+(?!\w)""")
_RUN_OF_STOPS = re.compile(r" ?([.,;:!?])[ .,;:!?]*(?= |$)")
_PRONOUN = re.compile(r"\b(?:s?he|they)\b(?: (is|was|has|does)(?=(?:n't)?\b)|('s)\b)?")
_PLURAL_VERBS = {"is": " are", "was": " were", "has": " have", "does": " do", "'s": "'re", None: ""}
# "her" is both "him" and "his", so all these need one form.
_OBJECT_OR_POSSESSIVE = re.compile(r"\b(?:him|his|hers?|them|theirs?)\b")
_REFLEXIVE = re.compile(r"\b(?:him|her|them)sel(?:f|ves)\b")


def log_odds(logits: "Tensor") -> "Tensor":
    """Return the log-odds of the first label, entailment. Training makes their sigmoid the expected credit."""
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


class Meaning(NeuralMetric):
    family = "meaning"
    version = 3
    columns = (
        Score(
            "meaning",
            meaning="A learned judge's rating against the reference: 100 for right in any words, 50 for partly right, "
            "and 0 for wrong.",
            section=ADDED,
        ),
    )
    transformer = BASE

    @classmethod
    def validation(cls, task: Task, name: str) -> Path:
        return Path(__file__).with_name("meaning.html")

    def depends_on(self) -> Sequence[str]:
        return [*super().depends_on(), f"adapter-{ADAPTER_SHA256[:8]}"]

    def pairs(self, prediction: str, references: Sequence[str]) -> list[Pair]:
        text, *plain_references = (_without_loops(plain_form(one)) for one in (prediction, *references))
        return [Pair(text, reference) for reference in plain_references]

    def load(self) -> Any:
        add_adapter(model := super().load(), verified_adapter())
        return model

    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterator[Rows]:
        import torch

        texts = [_without_the_middle(pair.prediction) for pair in pairs]
        encodings = self.transformer.tokenise([(text, pair.reference) for text, pair in zip(texts, pairs, strict=True)])
        for batch in forward(model, encodings, self.family):
            yield {
                pairs[place]: [
                    log_odds(torch.from_numpy(logits).double()).sigmoid().item(),
                    texts[place] != pairs[place].prediction or bool(encodings[place].overflowing),
                ]
                for place, logits in batch.items()
            }


def _without_loops(line: str) -> str:
    """Keep only the last of a phrase's copies in a row. Said three times, a stock complaint would gain points."""
    kept: list[str] = []
    words: list[str] = []  # without their punctuation
    for written in line.split():
        kept.append(written)
        words.append(word := written.strip(".,;:!?"))
        for size in range(_SHORTEST_LOOP, min(len(words) // 2, _MOST_WORDS) + 1):
            if words[-1 - size] == word and words[-2 * size : -size] == words[-size:]:
                del kept[-2 * size : -size], words[-size:]
                break
    return " ".join(kept)


def _without_the_middle(text: str) -> str:
    """Shorten a text that is too long by its middle, since a chat model states its verdict first or last."""
    words, half = text.split(), _MOST_WORDS // 2
    return text if len(words) <= _MOST_WORDS else " ".join([*words[:half], *words[-half:]])


def plain_form(text: str) -> str:
    """Return a text as the judge reads it: one line without case, markup, gender or masked account names."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_SIGNS)
    visible = "".join(letter for letter in letters if unicodedata.category(letter) not in _INVISIBLE)
    sentences = _LINE_WITHOUT_A_STOP.sub(". ", _ACCOUNT.sub(" ", visible).replace("\r", ""))
    line = _RUN_OF_STOPS.sub(r"\1", " ".join(_MARKUP.sub(" ", sentences).split())).strip(" .,;:!?")
    return f"{_without_gender(line)}." if re.search(r"\w", line) else ""


def _without_gender(line: str) -> str:
    line = _PRONOUN.sub(lambda found: "they" + _PLURAL_VERBS[found[1] or found[2]], line)
    return _OBJECT_OR_POSSESSIVE.sub("their", _REFLEXIVE.sub("themselves", line))
