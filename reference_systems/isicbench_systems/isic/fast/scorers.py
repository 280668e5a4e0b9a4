"""The words' scores for a step's hypotheses: the paper's from a summary of the pool, or a variant's from all its rows.

`prepare` makes a step's uploads, from each hypothesis's target and the slot of its prefix. `scores` launches kernels.
Shapes: A hypotheses, S slots, P pool images, I images that a hypothesis compares, V words.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from isicbench.support.cache import Array
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast.trie import upload
from isicbench_systems.isic.rsa import PoolSummary, scores_from_summary, summarise

# vmap loops over an operation that it cannot batch, and asks the user to report that to torch.
warnings.filterwarnings("ignore", "There is a performance drop because we have not yet implemented the batching rule")


class SummaryScorer:
    def __init__(self, scenes: Sequence[Scene], speaker: Rationality) -> None:
        self._speaker, self._device, self._cell_size = speaker, scenes[0].features.device, len(scenes[0].cell)
        self._in_cell = np.array([target in scene.cell for scene in scenes for target in scene.targets])

    def prepare(self, targets: Array, slots: Array) -> None:
        self._slots, self._already_in_cell = upload(slots, self._device), upload(self._in_cell[targets], self._device)

    def scores(self, log_p: Tensor, blocks: Iterator[Tensor], parents: Tensor, words: Tensor) -> Tensor:
        summaries = [summarise(block, self._cell_size) for block in blocks]
        if not summaries:
            return log_p.clone()
        own = PoolSummary(*(torch.cat(sums).index_select(0, self._slots) for sums in zip(*summaries, strict=True)))
        return scores_from_summary(log_p, self._already_in_cell, own, self._speaker.alpha, self._speaker.beta)


class _Alike(NamedTuple):
    """Hypotheses that compare as many images."""

    hypotheses: Tensor
    images: int


class VariantScorer:
    """Gives `word_scores` what the plain decoders give it: one target's beams, with the target as the first image."""

    def __init__(self, scenes: Sequence[Scene], speaker: Rationality, banned: Tensor, block_rows: int) -> None:
        self._speaker, self._banned, self._block_rows = speaker, banned, block_rows
        self._pool_size, self._distractors = len(scenes[0].pool), len(scenes[0].distractors)
        # A target that is in its pool's cell is compared once, so its own place there is moved to the end, unused.
        is_own = np.array(
            [
                [image == target for image in scene.cell] + [False] * self._distractors
                for scene in scenes
                for target in scene.targets
            ],
            dtype=bool,
        )
        self._places, self._images = is_own.argsort(kind="stable"), 1 + (~is_own).sum(1)
        self._table: Tensor | None = None  # (A + S·P, V): the targets' rows, and then the pools'
        self._can_vectorise = True

    def prepare(self, targets: Array, slots: Array) -> None:
        device, images = self._banned.device, self._images[targets]
        of_the_pool = len(targets) + slots[:, None] * self._pool_size + self._places[targets]
        self._next_rows = upload(np.column_stack([np.arange(len(targets)), of_the_pool]), device)
        self._groups = [_Alike(upload(np.flatnonzero(images == size), device), size) for size in set(images.tolist())]

    def scores(self, log_p: Tensor, blocks: Iterator[Tensor], parents: Tensor, words: Tensor) -> Tensor:
        if self._table is None:
            self._so_far = log_p.new_zeros(self._next_rows.shape)
        else:
            self._so_far = self._so_far[parents] + self._table[self._rows[parents], words[:, None]]
        self._rows: Tensor = self._next_rows  # (A, 1 + P) of the table
        self._table = None  # freed before the next is made
        table = self._table = torch.cat([log_p, *(block.flatten(0, 1) for block in blocks)])
        if self._speaker.beams > 1:
            table[: len(log_p)].index_fill_(1, self._banned, -torch.inf)
        scores, beams = torch.empty_like(log_p), self._speaker.beams
        for hypotheses, images in self._groups:
            for some in hypotheses.split(beams * max(1, self._block_rows // (beams * images))):
                scores.index_copy_(0, some, self._word_scores(table, some, images).flatten(0, -2).to(scores.dtype))
        return scores

    def _word_scores(self, table: Tensor, hypotheses: Tensor, images: int) -> Tensor:
        shape = (-1, self._speaker.beams, images) if self._speaker.beams > 1 else (-1, images)

        def arguments() -> tuple[Tensor, Tensor]:
            rows, so_far = (part[:, :images].index_select(0, hypotheses) for part in (self._rows, self._so_far))
            return table.index_select(0, rows.flatten()).unflatten(0, shape), so_far.view(shape)

        def of_one(log_p: Tensor, so_far: Tensor) -> Tensor:
            return self._speaker.scores(log_p, so_far, images - self._distractors)

        if self._can_vectorise:
            try:
                scores: Tensor = torch.vmap(of_one)(*arguments())
                return scores
            except torch.OutOfMemoryError:
                raise
            except Exception:  # as where it branches on a value. A fault of its own is raised again below
                self._can_vectorise = False
        return torch.stack(list(map(of_one, *arguments())))
