"""Predicting a split in batches, each saved as it ends, and writing the submission."""

import datetime
import json
import os
import platform
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from isicbench import console, files, paths, workers
from isicbench.devices import describe_hardware
from isicbench.errors import InputError, MissingResource, SystemFailure
from isicbench.running import journal
from isicbench.running.launch import Launched
from isicbench.running.system import PromptedSystem, System
from isicbench.submissions.outputs import check_submission_output
from isicbench.submissions.submission import DISPLAY_KEYS, Header, Submission
from isicbench.tasks import Item, Split
from isicbench.tasks.base import pictures_of

_RECORDED_PACKAGES = ("isicbench", "torch", "transformers", "numpy", "pillow")


def choose_items(launched: Launched, split: Split, limit: int | None, sample_seed: int | None = None) -> list[Item]:
    """Whole units, until there are `limit` items or more: the first ones, or with `sample_seed` a sample."""
    if limit is not None and limit < 1:
        raise InputError(f"The number of items must be 1 or more, not {limit}.")
    available = {item.id: item for item in available_items(split, launched.uses)}
    chosen: set[str] = set()
    for unit in split.units if sample_seed is None else split.sample_order(sample_seed):
        if limit and len(chosen) >= limit:
            break
        chosen.update(item for item in split.units[unit] if item in available)
    items = [available[item] for ids in split.units.values() for item in ids if item in chosen]
    if limit and sample_seed is None and (narrow := split.narrowness(set(map(split.unit_of, chosen)))):
        console.warn(f"--limit takes the first items, which are of {narrow}. --sample {limit} spreads them.")
    launched.task.require_pictures(pictures_of(items))
    return items


def available_items(split: Split, uses: Sequence[str]) -> Sequence[Item]:
    items = split.items(uses)
    if lacking := len(split.ids) - len(items):
        cause = f"{lacking:,} of {len(split.ids):,} items lack the labels behind the inputs ({', '.join(uses)})"
        if not items:
            raise MissingResource(f"{cause}. Prepare {split.task.name} from a copy with all its labels.")
        console.warn(f"{cause}. They are left out, so the submission is partial.")
    return items


def run_system(
    launched: Launched, split: Split, items: Sequence[Item], out: Path, *, force: bool = False, resume: bool = False
) -> float:
    """Write the submission to `out`, and give the seconds spent on prediction alone."""
    system, context, name = launched.system, launched.system.context, launched.folder.name
    inputs = launched.inputs(split, items)
    work = batches(list(inputs.values()), system.batch_items)
    share = work[workers.rank() :: workers.count()]
    launched.load([item for batch in share or work[:1] for item in batch])
    with launched.guarded("loading"):
        configuration = json.loads(json.dumps(system.configuration(), default=_as_text))
    record: dict[str, Any] = {
        "entry": launched.folder.manifest.entry,
        "profile": context.profile,
        "seed": context.seed,
        "configuration": configuration,
        "split_digest": split.digest,
        "image_fingerprint": image_fingerprint(items),
        "packages": {"python": platform.python_version()} | {p: version(p) for p in _RECORDED_PACKAGES},
    }
    if launched.folder.manifest.sealed:
        record["sealed"] = True
    ids = [item.id for item in inputs.values()]
    key = files.digest([journal.FORMAT, name, record, launched.uses, ids])
    if len(set(workers.gather(key))) > 1:
        raise InputError("The workers differ in their weights, images or packages. Give every machine the same.")
    place = None if launched.folder.is_shipped else str(launched.folder.place)
    log = journal.Journal(paths.home() / "runs" / files.digest([key, place])[:24], launched.fingerprints)
    with workers.locked(log.folder):
        done = _resume(log, name, len(ids), resume)
        _predict(launched, [left for batch in share if (left := [item for item in batch if item.id not in done])], log)
        done |= {item: one for item, one in _finished(log).items() if not one.edited}
        if missing := [item for item in ids if item not in done]:
            count = console.counted(len(missing), "item")
            raise SystemFailure(f"{name} gave no text for {count}, such as {missing[0]}. Run it again.")
        seconds = sum(done[item].seconds for item in ids)
        record |= {"device": describe_hardware(context.device), "seconds": round(seconds, 3)}
        if isinstance(system, PromptedSystem) and not workers.rank():
            record["usage"] = system.usage(list(inputs.values()))
        if earlier := sum(bool(done[item].edited) for item in ids):
            record["items_from_before_an_edit"] = earlier
        declared = launched.folder.manifest.model_dump(mode="json", include={"description", "url", *DISPLAY_KEYS})
        header = Header(uses=launched.uses, run=record, **declared)
        submission = Submission(split, name, header, {item.id: done[inputs[item.id].id].text for item in items})

        def write() -> None:
            check_submission_output(out, split, name, force=force)  # again, since hours may have passed
            submission.write(out)

        workers.from_first(write)
        log.remove()
    return seconds


def _as_text(value: Any) -> str:
    """TOML has dates and Python has paths, but JSON has neither."""
    if isinstance(value, datetime.date | datetime.time | os.PathLike):
        return str(value)
    raise InputError(
        f"A setting, or a value of `configuration()`, is a {type(value).__name__}, which cannot be recorded. "
        "Use texts, numbers, lists and dicts."
    )


def image_fingerprint(items: Sequence[Item]) -> str | None:
    pictures = pictures_of(items)
    return files.digest(sorted(picture.digest for picture in pictures)) if pictures else None


def batches(items: Sequence[Item], size: int = System.batch_items) -> list[list[Item]]:
    """Batches that keep items with one key together, and are the same for a run and its resumption."""
    groups = defaultdict(list)
    for item in items:
        groups[item.batch_key].append(item)
    result: list[list[Item]] = [[]]
    for group in groups.values():
        if result[-1] and len(result[-1]) + len(group) > size:
            result.append([])
        result[-1] += group
    return result


def _finished(log: journal.Journal) -> dict[str, journal.Finished]:
    """Gathered from every machine, since they need not share a disk. Texts from after an edit take precedence."""
    found = [pair for part in workers.gather(log.read()) for pair in part]
    return dict(sorted(found, key=lambda pair: not pair[1].edited))


def _resume(log: journal.Journal, name: str, total: int, across_edits: bool) -> dict[str, journal.Finished]:
    """The finished work that this run keeps."""
    done = _finished(log)
    if not across_edits and (earlier := [one for one in done.values() if one.edited]):
        finished = console.counted(len(earlier), "item")
        console.note(
            f"{name} has changed ({earlier[0].edited[0]}) since it finished {finished}, so it starts again. "
            "To keep that work, stop and add --resume."
        )
        done = {item: one for item, one in done.items() if not one.edited}
    if done:
        console.note(f"Resuming: {len(done):,} of {total:,} items are done.")
    elif across_edits:
        console.note("There is nothing to resume. Work is kept by folder, settings, seed, items and package versions.")
    return done


def _predict(launched: Launched, work: Sequence[Sequence[Item]], log: journal.Journal) -> None:
    if not work:
        return
    with launched.guarded("predicting"):
        stream = iter(launched.system.stream(work))
    with console.progress("Predicting", sum(map(len, work))) as advance:
        while True:
            start = time.perf_counter()
            with launched.guarded("predicting"), _time_limit(launched):
                texts = next(stream, None)
            if texts is None:
                return
            if not (isinstance(texts, Mapping) and all(isinstance(text, str) for text in texts.values())):
                raise SystemFailure(f"The `stream` of {launched.folder.name} must yield mappings from id to string.")
            log.add(texts, time.perf_counter() - start)
            advance(len(texts))


@contextmanager
def _time_limit(launched: Launched) -> Iterator[None]:
    """Interrupt a Python system that hangs. Only the main thread, outside Windows, can."""
    manifest = launched.folder.manifest
    possible = hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
    if not (manifest.entry and manifest.timeout and possible):
        yield
        return

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, manifest.timeout)
    try:
        yield
    except _TimeIsUp as error:
        raise SystemFailure(
            f"{launched.folder.name} gave no prediction for {manifest.timeout:g} s. Raise `timeout` in its "
            "system.toml if it needs longer. Finished work is kept, and the same command resumes."
        ) from error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class _TimeIsUp(BaseException):
    """Not an Exception, so that a system's own retry loop does not catch it."""
