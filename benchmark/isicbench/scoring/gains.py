"""What an input adds to each score: the paired difference between a run and its ablation."""

from collections.abc import Sequence
from dataclasses import replace

from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection
from isicbench.scoring.paired import differences_of_runs
from isicbench.scoring.results import Difference, rounded
from isicbench.submissions.submission import Submission


def paired_items(submission: Submission, ablation: str) -> list[str]:
    """Return the items to compare. The blank of a failed request would pass for the work of the input."""
    swapped, drops_blanks = submission.ablated[ablation], submission.header.has_unanswered(ablation)
    return [item for item, text in submission.texts.items() if not drops_blanks or (text and swapped[item])]


def gains(selection: Selection, own: Sequence[Floats], swapped: Sequence[Floats]) -> dict[str, Difference]:
    """Return the paired differences, with the sign turned where lower is better."""
    found, columns = differences_of_runs(selection, own, swapped), selection.columns
    for name, one in found.items():
        if columns[name].lower_is_better:
            found[name] = replace(one, value=rounded(-one.value), low=rounded(-one.high), high=rounded(-one.low))
    return found
