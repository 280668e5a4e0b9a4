"""The distinct prefixes of a batch's hypotheses, kept on the host and laid out in rectangles for the device.

A tile is a few neighbouring prefixes of one pool. A block is G tiles of n prefixes, which one kernel takes at once.
A shorter tile repeats its last prefix, so a step has S slots for its distinct prefixes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from isicbench.support.cache import Array

_CPU_TILE, _GPU_TILE = 40, 24  # on a GPU, a larger tile's attention masks more
_LEAST_FILL = 0.75  # of a block's slots
_WORD_BITS = 32


class Block(NamedTuple):
    slots: slice
    tiles: int
    pools: Tensor | slice  # of each tile. A slice selects without a copy


class Prefixes(NamedTuple):
    """One step's prefixes, by slot."""

    parents: Array  # their slots in the step before. In the first step, their pools
    words: Array
    blocks: list[Block]


class Trie:
    def __init__(self, pools: int, block_size: int, device: torch.device) -> None:
        """Each pool starts with its empty prefix. A block holds up to `block_size` prefixes."""
        self._block_size, self._device = block_size, device
        self._tile_size = min(block_size, _CPU_TILE if device.type == "cpu" else _GPU_TILE)
        self._pool_of = self.slot_of = np.arange(pools)  # by prefix, in the order of the trie

    def grow(self, parents: Array, words: Array) -> tuple[Prefixes, Array]:
        """Follow each hypothesis's prefix by its word. Gives the new prefixes, and which is each hypothesis's."""
        branches, prefix_of = np.unique((parents << _WORD_BITS) + words, return_inverse=True)
        parents, words = np.divmod(branches, 1 << _WORD_BITS)
        parent_slots, self._pool_of = self.slot_of[parents], self._pool_of[parents]
        rectangles, blocks, filled = list(self._rectangles()), [], 0
        for rectangle in rectangles:
            pools = self._pool_of[rectangle[:, 0]]
            selector = slice(pools[0], pools[0] + 1) if len(pools) == 1 else upload(pools, self._device)
            blocks.append(Block(slice(filled, filled + rectangle.size), len(pools), selector))
            filled += rectangle.size
        in_slots = np.concatenate(rectangles, axis=None)
        self.slot_of = np.unique(in_slots, return_index=True)[1]
        return Prefixes(parent_slots[in_slots], words[in_slots], blocks), prefix_of

    def _rectangles(self) -> Iterator[Array]:
        """Each block's prefixes (G, n)."""
        tiles = sorted(self._tiles(), key=len)
        while tiles:
            block = [tiles.pop()]
            width = used = len(block[0])
            while tiles and (slots := (len(block) + 1) * width) <= self._block_size:
                if (used := used + len(tiles[-1])) < _LEAST_FILL * slots:
                    break
                block.append(tiles.pop())
            starts, stops = np.array([(tile.start, tile.stop) for tile in block]).T
            yield np.minimum(starts[:, None] + np.arange(width), stops[:, None] - 1)

    def _tiles(self) -> Iterator[range]:
        start = 0
        for count in np.bincount(self._pool_of).tolist():
            parts = -(-count // self._tile_size)
            for part in range(parts):
                yield range(start + count * part // parts, start + count * (part + 1) // parts)
            start += count


def upload(array: Array, device: torch.device) -> Tensor:
    """A copy to a GPU waits for its queued kernels, so a step makes all its uploads before its first kernel."""
    return torch.from_numpy(array).to(device)
