"""A block's attention over its prefixes' ancestors, which are nodes in a cache (P, nodes, 2D) of keys and values.

Each way is built from the prefixes' nodes (G·n, T), and then takes and gives (P, G·n, D).
Shapes: P images, G tiles of n prefixes, m a tile's nodes, T words, D the width, H heads.
"""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

from isicbench.support.cache import Array
from isicbench_systems.isic.fast.trie import upload

# For this module alone. `catch_warnings` is not safe on the decoder's threads.
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta state", module=__name__)


class SparseAttention:
    """For a CPU. Each query reads its own T nodes where they lie, so nothing is copied or masked."""

    def __init__(self, paths: Array, tiles: int, device: torch.device) -> None:
        self._paths = torch.from_numpy(paths)

    def __call__(self, heads: int, queries: Tensor, cache: Tensor) -> Tensor:
        (images, nodes, _), size, words = cache.shape, queries.shape[-1] // heads, self._paths.shape[1]
        table = cache.view(-1, size)  # a node has H rows of keys, and then H of values
        firsts = torch.arange(images)[:, None] * (nodes * 2 * heads) + torch.arange(heads)
        rows = (firsts[:, None, :, None] + (self._paths * (2 * heads))[:, None]).view(-1, words)  # (P·G·n·H, T)
        starts, zeros = torch.arange(0, rows.numel() + 1, words), queries.new_zeros(rows.numel())
        wanted = torch.sparse_csr_tensor(starts, rows.flatten(), zeros, (len(rows), len(table)), check_invariants=False)
        scores = torch.sparse.sampled_addmm(wanted, queries.view(-1, size), table.T, alpha=size**-0.5).values()
        weights = scores.view(-1, words).T.softmax(0).T.contiguous()  # over a short last dimension, softmax is slow
        return embedding_bag(rows, table[heads:], mode="sum", per_sample_weights=weights).view(queries.shape)


class MaskedAttention:
    """For a GPU. A tile's nodes are copied together, and one fused kernel masks those that are not a query's own."""

    def __init__(self, paths: Array, tiles: int, device: torch.device) -> None:
        # A tile is in the trie's order, so the prefixes that share a node are neighbours.
        by_depth = paths.reshape(tiles, -1, paths.shape[1]).transpose(0, 2, 1)  # (G, T, n)
        listed = by_depth.reshape(tiles, -1)
        places = (np.diff(listed, prepend=-1) != 0).cumsum(1) - 1
        nodes = listed[:, :1].repeat(places.max() + 1, axis=1)
        np.put_along_axis(nodes, places, listed, axis=1)
        mask = np.full((tiles, by_depth.shape[2], nodes.shape[1]), -np.inf, dtype=np.float32)
        np.put_along_axis(mask, places.reshape(by_depth.shape).transpose(0, 2, 1), 0, axis=2)
        self._nodes, self._mask = upload(nodes.flatten(), device), upload(mask[:, None], device)

    def __call__(self, heads: int, queries: Tensor, cache: Tensor) -> Tensor:
        keys_values = cache.index_select(1, self._nodes).unflatten(1, (len(self._mask), -1))
        mask = self._mask.to(queries.dtype).expand(len(cache), *self._mask.shape).flatten(0, 1)
        return attend_by_tile(heads, queries, keys_values, mask)


def attend_by_tile(heads: int, queries: Tensor, keys_values: Tensor, mask: Tensor | None = None) -> Tensor:
    """Each tile's `queries` (P, G·n, D) attend over its own `keys_values` (P, G, m, 2D)."""
    shape = keys_values.shape[:2].numel(), -1, heads, queries.shape[-1] // heads
    query, key, value = (part.reshape(shape).transpose(1, 2) for part in (queries, *keys_values.chunk(2, -1)))
    return scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).reshape(queries.shape)
