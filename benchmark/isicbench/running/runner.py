"""Predicting a split in batches, each saved as it ends, and writing the submission."""

import os
import platform
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.errors import InputError, SystemFailure
from isicbench.metrics.registry import family_with
from isicbench.running import journal
from isicbench.running.launch import Launched, image_fingerprint
from isicbench.running.prompting.prompted_system import PromptedSystem
from isicbench.running.system import System
from isicbench.running.trainer_logs import logged_rewards
from isicbench.scoring.training_rewards import learned_rewards
from isicbench.submissions import model_output
from isicbench.submissions.identity import Identity
from isicbench.submissions.submission import DISPLAY_KEYS, Header, Submission
from isicbench.support import console, files, outputs, paths
from isicbench.support.devices import describe_hardware
from isicbench.support.redaction import masked, redacted, secrets_in, secrets_in_environment
from isicbench.tasks import Item, Split

_OF_A_PASS = ("seconds", "usage", "items_from_before_an_edit")
_RECORDED_PACKAGES = ("isicbench", "torch", "transformers", "numpy", "pillow")


@dataclass(frozen=True)
class Job:
    """What to predict, and where to write it."""

    split: Split
    items: Sequence[Item]
    path_of: Callable[[Identity], Path]
    force: bool = False
    resume: bool = False
    ablations: Mapping[str, Sequence[Item]] = field(default_factory=dict)  # input -> the items with that one swapped
    trained_against: Sequence[str] = ()

    def made_by(self, identity: Identity) -> dict[str, Any]:
        additions = [f"{name} ablation" for name in self.ablations]
        additions += [f"declaration that it was trained against {score}" for score in self.trained_against]
        return {"command": "run", **identity.known(), outputs.ADDITIONS: additions}

    def check_output(self, identity: Identity) -> None:
        if not workers.rank():
            outputs.check(self.path_of(identity), self.made_by(identity), force=self.force)


@dataclass(frozen=True)
class _Pass:
    """The texts for one version of the items."""

    identity: Identity
    record: dict[str, Any]  # the header's `run`
    texts: dict[str, str]
    log: journal.Journal

    @cached_property
    def answers(self) -> dict[str, str]:
        return {item: model_output.answer_in(text) for item, text in self.texts.items()}


def run_system(launched: Launched, job: Job) -> tuple[Identity, float]:
    """Write the submission to the path for its identity. Return that identity, and the seconds of prediction."""
    planned, folder = launched.identity(job.split, job.items), Path.cwd()
    job = replace(job, trained_against=rewards_of(launched, job.trained_against))
    job.check_output(planned)
    with ExitStack() as locks:
        own, swapped = _predict_all(launched, job, planned, locks), {}
        for name in job.ablations:
            console.note(f"Predicting again, with each item's {name} taken from another.")
            os.chdir(folder)  # loading may have left it, and a setting may be a relative path
            launched.reset()
            swapped[name] = _predict_all(launched, job, planned, locks, (name, own.identity))
        identity = launched.with_imports(own.identity)

        def write() -> None:
            path = job.path_of(identity)
            content = _submission(launched, job, identity, own, swapped).encoded(path)
            outputs.write(path, content, job.made_by(identity), force=job.force)

        workers.on_rank_zero(write)
        for one in (own, *swapped.values()):
            one.log.remove()
    return identity, own.record["seconds"]


def rewards_of(launched: Launched, given: Sequence[str]) -> list[str]:
    """Return the scores that a system was trained against: by its manifest, as given, and by its training's logs."""
    declared = [*launched.folder.manifest.trained_against, *given]
    learned_rewards(launched.task, declared)  # it refuses a name that is no score
    for score in logged_rewards(launched.system.context.settings.values()):
        if score not in declared and family_with(launched.task, score):
            console.note(f"The model's training logs show {score} as a reward, so the header says so.")
            declared.append(score)
    return list(dict.fromkeys(declared))


def _predict_all(
    launched: Launched, job: Job, planned: Identity, locks: ExitStack, ablation: tuple[str, Identity] | None = None
) -> _Pass:
    """Load the system and predict every item. An `ablation` has its input, and the identity of the first pass."""
    name, items = launched.folder.name, job.ablations[ablation[0]] if ablation else job.items
    inputs = launched.inputs(job.split, items)
    work = batches(list(inputs.values()), launched.system.batch_items)
    share = work[workers.rank() :: workers.count()]
    launched.load([item for batch in share or work[:1] for item in batch])
    record = _record_of(launched, job.split, items)
    identity = launched.with_model(planned, record["configuration"])
    if ablation and identity != ablation[1]:
        raise SystemFailure(
            f"The `configuration()` of {name} changed when it was loaded again, so the ablation would compare two "
            "systems. If another model is served now, run the command again."
        )
    job.check_output(identity)

    swapped = [ablation[0], record["image_fingerprint"]] if ablation else []
    key = files.digest([journal.FORMAT, identity.without_code(), record["packages"], *swapped])
    if len(set(workers.gather(key))) > 1:
        raise InputError("The workers differ in their weights, images or packages. Give every machine the same.")
    place = None if launched.folder.is_shipped else str(launched.folder.place)
    log = journal.Journal(paths.home() / "runs" / files.digest([key, place])[:24], launched.fingerprints)
    locks.enter_context(files.locked_for_workers(log.folder))
    done = _resume(log, name, len(items), job.resume)
    _predict(launched, [left for batch in share if (left := [item for item in batch if item.id not in done])], log)
    done |= {item: one for item, one in _finished(log).items() if not one.edited}
    if missing := [item.id for item in inputs.values() if item.id not in done]:
        count = console.counted(len(missing), "item")
        raise SystemFailure(f"{name} gave no text for {count}, such as {missing[0]}. Run it again.")
    finished = {item.id: done[inputs[item.id].id] for item in items}
    record["seconds"] = round(sum(one.seconds for one in finished.values()), 3)
    record["device"] = describe_hardware(launched.system.context.device)
    if isinstance(launched.system, PromptedSystem) and (usage := launched.system.usage(list(inputs.values()))):
        record["usage"] = usage
    if earlier := sum(bool(one.edited) for one in finished.values()):
        record["items_from_before_an_edit"] = earlier
    return _Pass(identity, record, {item: one.text for item, one in finished.items()}, log)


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
    launched: Launched, job: Job, identity: Identity, own: _Pass, swapped: Mapping[str, _Pass]
) -> Submission:
    name, manifest = launched.name, launched.folder.manifest
    secrets = {*secrets_in([manifest.command, launched.system.context.settings]), *secrets_in_environment()}

    def masked_texts(one: _Pass) -> dict[str, str]:
        return {item: masked(answer, secrets) for item, answer in one.answers.items()}

    changed = sum(own.answers[item] != text for item, text in own.texts.items())
    model_output.note_changes(name, changed, len(own.texts))
    record = own.record | {"identity": identity.known()}
    for ablation, one in swapped.items():
        record.setdefault("ablations", {})[ablation] = {key: one.record[key] for key in _OF_A_PASS if key in one.record}
        if one.texts == own.texts:
            console.warn(f"No text changed with the {ablation}. If {name} reads it, check for a cache by id.")
    declared = manifest.model_dump(mode="json", include={"description", "url", *DISPLAY_KEYS})
    fields = {"uses": launched.uses, "run": record, "trained_against": list(job.trained_against) or None, **declared}
    ablated = {ablation: masked_texts(one) for ablation, one in swapped.items()}
    return Submission(job.split, name, Header(**redacted(fields, secrets)), masked_texts(own), ablated)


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
