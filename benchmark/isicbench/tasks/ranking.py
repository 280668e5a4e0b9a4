"""Which entries of a task are ranked, and with which others. It reads no data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class RankingPolicy:
    tracks: Mapping[str, str] = field(default_factory=lambda: {"all": ""})  # each with its description
    unranked_tracks: Mapping[str, str] = field(default_factory=dict)  # each with the reason
    tracks_with_cells: Sequence[str] = ()  # those whose items have pictures for the site's gallery
    has_editions: bool = False  # whether the task is made from any files given, so that each digest is ranked apart

    def unranked_because(self, track: str, uses: Collection[str], pool_limit: int | None) -> str | None:
        """Return why an entry is listed without a rank, or None. It saw up to `pool_limit` images on a pool's side."""
        return self.unranked_tracks.get(track)

    def edition(self, digest: str) -> str:
        return digest[:12] if self.has_editions else ""
