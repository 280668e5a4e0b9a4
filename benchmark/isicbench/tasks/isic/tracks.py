"""ISIC's tracks, and the entries that get no rank on them."""

from collections.abc import Collection, Iterable, Sequence

from isicbench.tasks.isic.split import POOL_SIZE
from isicbench.tasks.ranking import RankingPolicy

_TRACKS = {
    "mention": "The setting of the ISIC paper. A system is not told the issue, and must infer it from the "
    "images: the cell holds those whose human captions mention the issue.",
    "value": "A system is not told the issue. The cell holds the images that have the same answer to it as "
    "the target, which itself reveals much of that answer.",
    "named": "A system is told the issue in words, as a prompted model is. Entries that declare no inputs are here "
    "too.",
}


class IsicRanking(RankingPolicy):
    @classmethod
    def of(cls, partitions: Sequence[str]) -> "IsicRanking":
        return cls({track: _TRACKS[track] for track in (*partitions, "named")}, tracks_with_cells=partitions)

    def unranked_because(self, track: str, uses: Collection[str], pool_limit: int | None) -> str | None:
        if {"issue-name", "value-partition"} <= {*with_partitions(uses, self.tracks)}:
            return "it had both the issue's name and the value partition, which together give much of the answer away"
        if track == "mention" and "mention-partition" in uses and pool_limit is not None and pool_limit < POOL_SIZE:
            return f"it saw {pool_limit} of the {POOL_SIZE} images on each side of a pool, and ranked entries saw all"
        return super().unranked_because(track, uses, pool_limit)


def with_partitions(uses: Iterable[str], partitions: Collection[str]) -> list[str]:
    """Return the inputs, with the value partition in place of the mention partition if the task lacks that."""
    substitutes = {} if "mention" in partitions else {"mention-partition": "value-partition"}
    return list(dict.fromkeys(substitutes.get(name, name) for name in uses))
