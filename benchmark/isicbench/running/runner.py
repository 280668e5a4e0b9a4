"""Predicting a split in batches, each saved as it ends, and writing the submission."""

import platform
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.errors import InputError, SystemFailure
from isicbench.running import journal
from isicbench.running.launch import Launched, image_fingerprint
from isicbench.running.prompting.prompted_system import PromptedSystem
from isicbench.running.system import System
from isicbench.submissions import model_output
from isicbench.submissions.identity import Identity
from isicbench.submissions.submission import DISPLAY_KEYS, Header, Submission
from isicbench.support import console, files, outputs, paths
from isicbench.support.devices import describe_hardware
from isicbench.support.redaction import masked, redacted, secrets_in, secrets_in_environment
from isicbench.tasks import Item, Split

_PathOf = Callable[[Identity], Path]
_RECORDED_PACKAGES = ("isicbench", "torch", "transformers", "numpy", "pillow")


def check_output(path: Path, identity: Identity, *, force: bool) -> None:
    if not workers.rank():
        outputs.check(path, {"command": "run", **identity.known()}, force=force)


def run_system(
    launched: Launched, split: Split, items: Sequence[Item], path_of: _PathOf, *, force: bool, resume: bool
) -> tuple[Identity, float]:
    """Write the submission to the path for its identity. Return that identity, and the seconds of prediction."""
    identity, name = launched.identity(split, items), launched.folder.name
    check_output(path_of(identity), identity, force=force)
    inputs = launched.inputs(split, items)
    work = batches(list(inputs.values()), launched.system.batch_items)
    share = work[workers.rank() :: workers.count()]
    launched.load([item for batch in share or work[:1] for item in batch])
    record = _record_of(launched, split, items)
    identity = launched.with_model(identity, record["configuration"])
    check_output(path_of(identity), identity, force=force)

    key = files.digest([journal.FORMAT, identity.without_code(), record["packages"]])
    if len(set(workers.gather(key))) > 1:
        raise InputError("The workers differ in their weights, images or packages. Give every machine the same.")
    place = None if launched.folder.is_shipped else str(launched.folder.place)
    log = journal.Journal(paths.home() / "runs" / files.digest([key, place])[:24], launched.fingerprints)
    with files.locked_for_workers(log.folder):
        done = _resume(log, name, len(items), resume)
        _predict(launched, [left for batch in share if (left := [item for item in batch if item.id not in done])], log)
        done |= {item: one for item, one in _finished(log).items() if not one.edited}
        if missing := [item.id for item in inputs.values() if item.id not in done]:
            count = console.counted(len(missing), "item")
            raise SystemFailure(f"{name} gave no text for {count}, such as {missing[0]}. Run it again.")
        finished = {item.id: done[inputs[item.id].id] for item in items}
        identity, seconds = launched.with_imports(identity), sum(one.seconds for one in finished.values())
        record |= {"identity": identity.known(), "seconds": round(seconds, 3)}
        record["device"] = describe_hardware(launched.system.context.device)
        if isinstance(launched.system, PromptedSystem) and (usage := launched.system.usage(list(inputs.values()))):
            record["usage"] = usage
        if earlier := sum(bool(one.edited) for one in finished.values()):
            record["items_from_before_an_edit"] = earlier

        def write() -> None:
            content = _submission(launched, split, record, finished).encoded(path := path_of(identity))
            outputs.write(path, content, {"command": "run", **identity.known()}, force=force)

        workers.on_rank_zero(write)
        log.remove()
    return identity, seconds


def _record_of(launched: Launched, split: Split, items: Sequence[Item]) -> dict[str, Any]:
    """Return what the header's `run` says of a loaded system."""
    context, manifest = launched.system.context, launched.folder.manifest
    return {
        "entry": manifest.entry,
        "profile": context.profile,
        "seed": context.seed,
        "configuration": launched.configuration(),
        "split_digest": split.digest,
        "image_fingerprint": image_fingerprint(items),
        "packages": {"python": platform.python_version()} | {p: version(p) for p in _RECORDED_PACKAGES},
        **({"sealed": True} if manifest.sealed else {}),
    }


def _submission(
    launched: Launched, split: Split, record: dict[str, Any], finished: Mapping[str, journal.Finished]
) -> Submission:
    name, manifest = launched.name, launched.folder.manifest
    secrets = {*secrets_in([manifest.command, launched.system.context.settings]), *secrets_in_environment()}
    answers = {item: model_output.answer_in(one.text) for item, one in finished.items()}
    changed = sum(answers[item] != one.text for item, one in finished.items())
    model_output.note_changes(name, changed, len(answers))
    declared = manifest.model_dump(mode="json", include={"description", "url", *DISPLAY_KEYS})
    header = Header(**redacted({"uses": launched.uses, "run": record, **declared}, secrets))
    return Submission(split, name, header, {item: masked(text, secrets) for item, text in answers.items()})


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
    """Gather the finished items from every machine. Texts from after an edit take precedence."""
    found = [pair for part in workers.gather(log.read()) for pair in part]
    return dict(sorted(found, key=lambda pair: not pair[1].edited))


def _resume(log: journal.Journal, name: str, total: int, across_edits: bool) -> dict[str, journal.Finished]:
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
    with console.progress("Predicting", sum(map(len, work))) as advance, ExitStack() as cleanup:
        if isinstance(stream, Generator):  # it may have work under way to wait for, or a process to stop
            cleanup.callback(stream.close)
        while True:
            start = time.perf_counter()
            with launched.guarded("predicting"), _time_limit(launched):
                texts = next(stream, None)
            if texts is None:
                return
            if not (isinstance(texts, Mapping) and all(isinstance(text, str) for text in texts.values())):
                raise SystemFailure(f"The `stream` of {launched.folder.name} must yield mappings from id to string.")
            log.add(texts, time.perf_counter() - start, launched.imports.fingerprints())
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
