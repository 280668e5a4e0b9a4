"""What the metrics that compare a text with its references share, on any task."""

from collections.abc import Sequence
from functools import cached_property

from isicbench import files
from isicbench.metrics.base import Metric
from isicbench.tasks import Split


class TextMetric(Metric[Split]):
    reads_references = True

    @cached_property
    def references(self) -> dict[str, Sequence[str]]:
        """By unit, including those without items."""
        return {unit: self.split.references(unit) for unit in sorted(self.split.listing())}

    def unavailable(self) -> str | None:
        task = self.split.task
        if not all(self.references.values()):
            return f"{task.name} has no references. If it should, run `isicbench data prepare` with its captions."
        if self.needs_sources and any(self.split.source(item) is None for item in self.split.ids):
            return f"it compares a text with what that explains, and {task.name} has no such source texts."
        return None

    @property
    def signature(self) -> str:
        signed = "" if self.split.references_in_digest else f",references-{files.digest(self.references)[:8]}"
        return super().signature + signed
