"""The pointer-generator network with coverage (See, Liu and Manning, 2017), on the caption alone.

Shapes: B posts, S caption words, T explanation words, D the width, V the vocabulary.
"""

import torch
from torch import Tensor, nn

from isicbench_systems.muse.word_model import WordConfig, WordModel
from isicbench_systems.nn.beam_search import State
from isicbench_systems.nn.blocks import run_recurrent
from isicbench_systems.nn.recurrent import LSTM
from isicbench_systems.vocabulary import Vocabulary

_COVERAGE_WEIGHT = 1.0
_SMALLEST_P = 1e-12


class PointerGenerator(WordModel):
    copies = True

    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.encoder = LSTM(width, width, config.layers, batch_first=True, bidirectional=True)
        self.bridge = nn.Linear(2 * width, 2 * width)
        self.decoder = nn.LSTMCell(3 * width, width)
        # e_i = v · tanh(W_h h_i + W_s s_t + w_c c_i + b)
        self.from_memory = nn.Linear(2 * width, width, bias=False)
        self.from_state = nn.Linear(width, width)
        self.from_coverage = nn.Linear(1, width, bias=False)
        self.energy = nn.Linear(width, 1, bias=False)
        self.readout = nn.Linear(3 * width, width)
        self.switch = nn.Linear(4 * width, 1)

    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        memory = run_recurrent(self.encoder, self.embed(caption), mask)  # (B, S, 2D)
        forward, backward = memory.chunk(2, dim=-1)
        ends = torch.cat([forward[torch.arange(len(mask)), mask.sum(1) - 1], backward[:, 0]], dim=-1)
        hidden, cell = self.bridge(ends).tanh().chunk(2, dim=-1)
        return {
            "caption": caption,
            "mask": mask,
            "memory": memory,
            "keys": self.from_memory(memory),
            "hidden": hidden,
            "cell": cell,
            "context": torch.zeros_like(ends),
            "coverage": torch.zeros_like(mask, dtype=torch.float),
        }

    def decode(self, words: Tensor, state: State) -> Tensor:
        embedded = self.embed(words)
        steps = [self._attend(word, state) for word in embedded.unbind(1)]
        seen, attention, repetition = (torch.stack(parts, dim=1) for parts in zip(*steps, strict=True))
        state["penalty"] = _COVERAGE_WEIGHT * repetition

        generating = self.switch(torch.cat([seen, embedded], dim=-1)).float().sigmoid()  # (B, T, 1)
        generated = generating * self.word_log_p(self.readout(self.dropout(seen))).exp()  # (B, T, V)
        # The extended vocabulary has room for every caption word to be unknown.
        extended = nn.functional.pad(generated, (0, attention.shape[2]))
        p = extended.scatter_add(2, state["caption"][:, None].expand_as(attention), (1 - generating) * attention)
        log_p: Tensor = p.clamp(min=_SMALLEST_P).log()
        return log_p if self.training else log_p.masked_fill(p == 0, -torch.inf)

    def _attend(self, word: Tensor, state: State) -> tuple[Tensor, Tensor, Tensor]:
        """One step: the decoder's state beside its context (B, 3D), the attention (B, S), the coverage loss (B)."""
        previous = state["hidden"], state["cell"]
        state["hidden"], state["cell"] = self.decoder(torch.cat([word, state["context"]], dim=-1), previous)
        coverage = state["coverage"]
        features = state["keys"] + self.from_state(state["hidden"])[:, None] + self.from_coverage(coverage[..., None])
        attention = self.energy(features.tanh())[..., 0].float().masked_fill(~state["mask"], -torch.inf).softmax(-1)
        state["context"] = (attention[:, None] @ state["memory"])[:, 0]
        state["coverage"] = coverage + attention
        return torch.cat([state["hidden"], state["context"]], dim=-1), attention, attention.minimum(coverage).sum(-1)
