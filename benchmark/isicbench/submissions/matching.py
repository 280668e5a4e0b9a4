"""From a file's records to a submission, or to every problem with its ids."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from isicbench.errors import InputError, MissingResource
from isicbench.submissions import model_output
from isicbench.submissions.ids import Join, Splits, best_join, likely_tasks
from isicbench.submissions.records import ROUNDING_HINT, ParsedFile, Problem, Record
from isicbench.submissions.submission import Header, Submission
from isicbench.support import console
from isicbench.tasks import named_task
from isicbench.tasks.sealing import sealed_id

_FLOAT_DIGITS = 15  # what a double, and so a spreadsheet, keeps of an integer


def match(parsed: ParsedFile, name: str, splits: Splits, *, partial: bool = False) -> Submission:
    """Return the submission, or raise a SubmissionError with every problem."""
    header = parsed.header or Header()
    if not parsed.records:
        raise parsed.error(parsed.problems or [Problem(None, "it holds no predictions.")])
    try:
        named = splits.task or (named_task(header.task, splits.own_tasks) if header.task else None)
        tasks = [named] if named else likely_tasks(parsed.records, splits.own_tasks)
        join = best_join(parsed.records, tasks, splits.split)
    except (InputError, MissingResource) as error:
        if parsed.problems:
            raise parsed.error(parsed.problems) from error
        raise type(error)(f"{parsed.label}: {error}") from error
    if join is None:
        first = parsed.records[0]
        raise parsed.refusal(
            first.line,
            f"the ids, such as {console.shorten(first.id)}, are of no task. See them with `isicbench data export`. "
            "For a task of your own, name its folder with --task.",
        )
    summary, details = _id_problems(join, parsed, partial)
    ablations = list(dict.fromkeys(name for record in parsed.records for name in record.ablated))
    details += [
        Problem(record.line, f"it has no `ablated.{name}`, as other records do. Give it in all records, or in none.")
        for record in parsed.records
        for name in ablations
        if name not in record.ablated
    ]
    for absent in (one for one in ablations if not any(name.endswith(one) for name in join.task.inputs)):
        summary.append(Problem(None, f"it has `ablated.{absent}`, but {join.task.name} has no {absent}. Remove it."))
    if problems := [*summary, *sorted([*parsed.problems, *details], key=lambda problem: problem.line or 0)]:
        raise parsed.error(problems)
    if rivals := [other.split for other in join.rivals if partial or not other.missing]:
        names = " and ".join([join.split, *rivals])
        raise parsed.refusal(None, f"its ids fit {names} of {join.task.name}. Say which it is for, with --split.")

    texts = {item: join.found[item].text for item in join.ids if item in join.found}
    if join.sealed:
        header = replace(header, run={**(header.run or {}), "sealed": True})
    ablated = {one: {item: join.found[item].ablated[one] for item in texts} for one in ablations}
    submission = Submission(join.task.split(join.split), header.system or name, header, texts, ablated)
    if join.outside:
        place = f"{join.task.name} {join.split}"
        outside = console.counted(len(join.outside), "image")
        console.note(f"{parsed.label}: left out {outside} with no item in {place}.")
    model_output.note_changes(parsed.label, parsed.unwrapped, len(parsed.records))
    for warning in _warnings(submission):
        console.warn(f"{parsed.label}: {warning}")
    return submission


def _id_problems(join: Join, parsed: ParsedFile, partial: bool) -> tuple[list[Problem], list[Problem]]:
    """Return a summary with the next step, and a problem for each id at fault."""
    missing = [] if partial and join.found else join.missing
    if not (missing or join.unknown or join.repeated):
        return [], []
    place = f"{join.task.name} {join.split}"
    summary = (
        f"the ids do not fit {place} ({len(join.ids):,} items): {len(join.missing):,} missing, "
        f"{len(join.repeated):,} repeated, {len(join.unknown):,} unknown."
    )
    if missing:
        examples = [sealed_id(join.task.name, item) if join.sealed else item for item in missing[:3]]
        summary += f" Missing: {', '.join(examples)}{', ...' if missing[3:] else '.'}"
    if other := _other_fit(join, parsed.records):
        summary += f" They fit {other.task.name} {other.split}: use --task {other.task.name} --split {other.split}."
    elif missing and not (join.unknown or parsed.problems):
        summary += " Add them. With --partial, `score` takes what is there, unranked."
    where = "on line" if parsed.counts_lines else "in record"
    details = [
        Problem(record.line, f"the id {console.shorten(record.id)} is repeated; it is also {where} {earlier.line}.")
        for record, earlier in join.repeated
    ]
    mangled = _mangled_forms(join.missing)
    for record in join.unknown:
        cause = f"the id {console.shorten(record.id)} is not in {place}."
        if meant := next(filter(None, map(mangled.get, _number_forms(record.id))), None):
            cause += f" It looks like {meant}, rounded or rewritten as a number. {ROUNDING_HINT}"
        details.append(Problem(record.line, cause))
    return [Problem(None, summary)], details


def _other_fit(join: Join, records: Sequence[Record]) -> Join | None:
    try:
        best = best_join(records, likely_tasks(records), None)
    except (InputError, MissingResource):
        return None  # the hint is optional, and must not hide the real error
    is_other = best and (best.task.name, best.split) != (join.task.name, join.split)
    return best if best and is_other and best.found and not best.unknown and best.fit > join.fit else None


def _number_forms(item: str) -> list[str]:
    """Keys that an id shares with what becomes of it as an integer or a float."""
    digits = item.replace("_", "")
    if not (digits.isascii() and digits.isdigit()) or len(digits) > 100:
        return []
    return [digits, repr(float(digits)), f"{len(digits)}:{digits[: _FLOAT_DIGITS - 1]}"]


def _mangled_forms(ids: Collection[str]) -> Mapping[str, str]:
    return {form: item for item in ids for form in _number_forms(item)}


def _warnings(submission: Submission) -> Iterator[str]:
    split = submission.split
    if blank := sum(not text.strip() for text in submission.texts.values()):
        yield f"{blank:,} of {len(submission.texts):,} texts are empty. They stay in the means and score 0."
    for name, texts in submission.ablated.items():
        if blank := sum(not text.strip() for text in texts.values()):
            yield f"{blank:,} of {len(texts):,} texts with another {name} are empty."
    if strange := [name for name in submission.header.uses or () if name not in split.task.inputs]:
        yield f"`uses` names {console.shorten(', '.join(strange))}; the task has {', '.join(split.task.inputs)}."
    if not split.digest.startswith(submission.header.split_digest):
        yield f"it was made on another copy of {split.task.name} than the prepared one, digest {split.digest[:12]}."
    yield from model_output.leftovers(submission.texts.values())
    yield from split.suspicions(submission.texts)
