"""Which version of an own task's tables an entry was predicted on. They can be edited at any time."""

from collections.abc import Iterable
from dataclasses import replace

from isicbench.board.stored import StoredResult
from isicbench.board.submitted import SubmissionFile
from isicbench.scoring.scorer import OLD_TABLE
from isicbench.support import files
from isicbench.tasks import Split


def with_provenance(
    stored: StoredResult, source: SubmissionFile, split: Split, history: Iterable[StoredResult]
) -> StoredResult:
    """The result with the table that its texts were made for, and without a rank if that is not today's.

    The header says which it was. Failing that, it is the one on which the board first saw these texts, in any file.
    """
    if not split.task.spec.folder:
        return stored
    texts = files.digest(source.texts)
    same = (
        one
        for one in sorted(history, key=lambda one: one.file != source.file)
        if (one.result.task, one.result.split) == (split.task.name, split.name)
        and (one.texts_digest == texts or one.digest == source.digest)
    )
    remembered = (one.predicted_on or one.result.split_digest for one in same)
    stored = replace(stored, texts_digest=texts, predicted_on=_declared(source) or next(remembered, split.digest[:12]))
    if is_wrongly_ranked(stored, source):
        return replace(stored, result=replace(stored.result, rankable=False, unranked_because=OLD_TABLE))
    return stored


def is_wrongly_ranked(stored: StoredResult, source: SubmissionFile) -> bool:
    made_on = _declared(source) or stored.predicted_on
    return stored.result.rankable and made_on not in (None, stored.result.split_digest)


def way_forward(file: str, split: Split) -> str:
    return (
        f"{file} is not ranked: {OLD_TABLE}. Predict again. If its texts still hold, as after a corrected label, "
        f'put "run": {{"split_digest": "{split.digest}"}} in its header.'
    )


def _declared(source: SubmissionFile) -> str | None:
    return source.header.split_digest[:12] or None
