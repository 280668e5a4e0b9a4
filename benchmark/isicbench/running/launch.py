"""Starting a system on a task, and training it if it needs that."""

import datetime
import gc
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.running import sources
from isicbench.running.command import CommandSystem
from isicbench.running.crashes import reporting_crashes
from isicbench.running.importing import Imports, entry_class
from isicbench.running.prompting.prompted_system import PromptedSystem, draw_examples
from isicbench.running.system import PROFILES, Context, System
from isicbench.running.system_folder import SystemFolder, find_system
from isicbench.submissions.identity import Identity, short_digest, without_seed
from isicbench.submissions.submission import system_name
from isicbench.support import console, files, paths
from isicbench.support.devices import DEVICES
from isicbench.support.settings import overridden
from isicbench.tasks import Item, Split, Task, TaskArgument, all_tasks, load_task
from isicbench.tasks.item import pictures_of
from isicbench.tasks.sealing import seal_items

_TYPO_SIMILARITY = 0.85  # top_k is no typo for top_p


@dataclass(frozen=True)
class Launched:
    folder: SystemFolder
    task: Task
    system: System
    fingerprints: Mapping[str, str]  # of its files, as it was started
    imports: Imports
    is_loaded: bool = False

    @cached_property
    def uses(self) -> list[str]:
        """The inputs that the system gets. One for several kinds of task also lists the other kinds'."""
        manifest = self.folder.manifest
        elsewhere = {name for task in all_tasks() if manifest.is_for(task) for name in task.inputs}
        given = self.task.given([name for name in manifest.uses if name in self.task.inputs or name not in elsewhere])
        return self.system.conversation.shown(self.task, given) if isinstance(self.system, PromptedSystem) else given

    @property
    def name(self) -> str:
        """The name in its submissions and their files' names."""
        value = str(self.system.context.settings.get(self.folder.manifest.named_by or "", ""))
        return system_name(value) or self.folder.name

    @property
    def _learns_from(self) -> Task:
        return self.task.source if self.system.learns_from_source else self.task

    @property
    def _shots(self) -> int:
        return self.system.conversation.settings.shots if isinstance(self.system, PromptedSystem) else 0

    def inputs(self, split: Split, items: Sequence[Item]) -> dict[str, Item]:
        """The items as the system gets them and in that order, by their plain ids."""
        return seal_items(split, items) if self.folder.manifest.sealed else {item.id: item for item in items}

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        with reporting_crashes(self.folder.name, doing), self.imports.watching():
            yield

    def identity(self, split: Split, items: Sequence[Item]) -> Identity:
        """Return as much of a run's identity as is known before the system is loaded."""
        context, manifest = self.system.context, self.folder.manifest
        trains = type(self.system).train is not System.train
        started = [self.folder.name, manifest.entry, manifest.command, manifest.sealed, self.uses, context.profile]
        learns_from = self._learns_from.checkpoint_name if trains or self._shots else None
        settings = json.loads(json.dumps(self._affecting_texts(context.settings), default=repr))
        return Identity(
            code=short_digest(dict(self.fingerprints)),
            settings=short_digest([started, settings]),
            data=short_digest([self.task.name, split.signature, image_fingerprint(items), learns_from]),
            items=short_digest([item.id for item in items]),
            seed=context.seed,
            trains=trains,
        )

    def with_model(self, identity: Identity, configuration: Any) -> Identity:
        kept = self._affecting_texts(configuration) if isinstance(configuration, Mapping) else configuration
        return replace(identity, model=short_digest(without_seed(kept)))

    def with_imports(self, identity: Identity) -> Identity:
        found = {one for part in workers.gather(self.imports.fingerprints()) for one in part.values()}
        return replace(identity, imports=short_digest(sorted(found)))

    def configuration(self) -> Any:
        with self.guarded("loading"):
            return _as_json(self.system.configuration())

    def _affecting_texts(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        operational = self.system.operational_settings
        return {name: value for name, value in settings.items() if name.partition(".")[0] not in operational}

    def train(self) -> None:
        with self.guarded("training"):
            self.system.train(*self.system.own_training_data(self._learns_from) or self._training_splits())

    def _training_splits(self) -> tuple[Split, Split]:
        if not self.task.spec.splits.keys() >= {"train", "val"}:
            raise InputError(
                f"{self.folder.name} is trained on the splits train and val, which {self.task.name} lacks. "
                "Add them, or use a pretrained system; `isicbench systems` lists some."
            )
        splits = self._learns_from.split("train"), self._learns_from.split("val")
        if self.task.needs_images(self.uses):
            self.task.image_files.require(picture for split in splits for picture in split.pictures())
        return splits

    def is_trained(self) -> bool:
        with self.guarded("starting"):
            return all(workers.gather(self.system.is_trained()))

    def lacking_weights(self, consequence: str = "") -> str:
        context, seed = self.system.context, self.folder.shipped_seed(self.task)
        wanted = f"{self.task.name} ({context.profile} profile, seed {context.seed})"
        hint = "" if seed is None else f" The shipped weights need --seed {seed} and the default training settings."
        return f"{self.folder.name} has no weights for {wanted}{consequence}.{hint}"

    def load(self, items: Sequence[Item]) -> None:
        """Get ready to predict, which may mean training first."""
        if self.is_loaded:
            return
        self.give_examples()
        if not self.is_trained():
            console.note(self.lacking_weights(", so it is trained first"))
            self.train()
        with self.guarded("loading"):
            self.system.load(items)

    def reset(self) -> None:
        """Start the system afresh, so that it frees its model and forgets whatever it has cached by an item's id."""
        if not isinstance(self.system, CommandSystem):  # that one starts a new process anyway
            context = self.system.context
            vars(self.system).clear()
            gc.collect()
            with self.guarded("starting"):
                type(self.system).__init__(self.system, context)

    def reusing_model_of(self, earlier: "Launched") -> "Launched":
        """Return this run with the loaded system of an earlier one, if only decoding settings differ."""
        before, now = earlier.system.context.settings, self.system.context.settings
        changed = {name for name in (*before, *now) if before.get(name) != now.get(name)}
        if not changed <= set(type(self.system).decoding_settings):
            return self
        earlier.system.adopt_settings(self.system)
        return replace(self, system=earlier.system, is_loaded=True)

    def give_examples(self) -> None:
        if isinstance(self.system, PromptedSystem) and self._shots:
            pairs = draw_examples(self.task, self.uses, self._shots, self.system.context.seed)
            inputs = self.inputs(self.task.split("train"), [item for item, _ in pairs])
            self.system.examples = [(inputs[item.id], answer) for item, answer in pairs]


def launch(
    system: str | Path, task: TaskArgument | None, profile: str, device: str, seed: int, settings: Mapping[str, Any]
) -> Launched:
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    folder = find_system(system)
    chosen = load_task(task) if task else _first_ready_task(folder)
    manifest = folder.manifest
    if not manifest.is_for(chosen):
        accepted = ", ".join([*manifest.tasks, *(f"any task of the kind {kind}" for kind in manifest.kinds)])
        raise InputError(f"{folder.name} is for {accepted}, not {chosen.name}, which is of the kind {chosen.kind}.")
    given = overridden(manifest.settings, settings)

    def context_for(trained_on: Task) -> Context:
        checkpoints = paths.home() / "checkpoints" / trained_on.checkpoint_name
        return Context(chosen.name, profile, device, seed, given, checkpoints, chosen.facts)

    started: System
    imports = Imports(folder.place)
    if manifest.command:
        started = CommandSystem(context := context_for(chosen), manifest.command, folder.path, manifest.timeout)
    else:
        with reporting_crashes(folder.name, "starting"), imports.watching():
            kind = entry_class(folder, imports)
            started = kind(context := context_for(chosen.source if kind.learns_from_source else chosen))
    _check_set(folder, given.keys() - context._parsed - manifest.settings.keys())
    named = [value for name, value in given.items() if name not in started.operational_settings]
    return Launched(folder, chosen, started, sources.fingerprints(folder, named), imports)


def image_fingerprint(items: Sequence[Item]) -> str | None:
    pictures = pictures_of(items)
    return files.digest(sorted(picture.digest for picture in pictures)) if pictures else None


def _as_json(settings: Any) -> Any:
    def as_text(value: Any) -> str:
        """TOML has dates and Python has paths, but JSON has neither."""
        if isinstance(value, datetime.date | datetime.time | os.PathLike):
            return str(value)
        raise InputError(
            f"A setting, or a value of `configuration()`, is a {type(value).__name__}, which cannot be recorded. "
            "Use texts, numbers, lists and dicts."
        )

    return json.loads(json.dumps(settings, default=as_text))


def _check_set(folder: SystemFolder, undeclared: Collection[str]) -> None:
    """A system may pass its settings on to a library, so only a likely typo is refused."""
    declared = list(folder.manifest.settings)
    for name in sorted(undeclared):
        close = get_close_matches(name, declared, 1, _TYPO_SIMILARITY)
        if close and re.sub(r"\d", "", name) != re.sub(r"\d", "", close[0]):
            raise InputError(f"{unknown('setting', name, declared)} A new one goes under [settings] in system.toml.")
        advice = f"Did you mean --{name}?" if name in ("seed", "profile", "device") else "If it is meant, add it there."
        console.warn(f"The system.toml of {folder.name} does not name the setting {name}. {advice}")


def preferred_tasks(folder: SystemFolder) -> list[Task]:
    if tasks := folder.manifest.preferred(all_tasks()):
        return tasks
    listed = ", ".join([*folder.manifest.tasks, *folder.manifest.kinds])
    raise InputError(f"{folder.name} is for {listed}, and no such task is installed. Name its folder with --task.")


def _first_ready_task(folder: SystemFolder) -> Task:
    tasks, uses = preferred_tasks(folder), folder.manifest.uses
    ready = [task for task in tasks if task.is_ready(task.needs_images(uses))]
    if not ready:
        raise MissingResource(f"No task of {folder.name} is ready. Run `isicbench data prepare {tasks[0].name}`.")
    console.note(f"Using {ready[0].name}, the first task of {folder.name} whose data is ready.")
    for task in (task for task in tasks if task is not ready[0]):
        first_step = "" if task in ready else f"`isicbench data prepare {task.name}`, then "
        console.note(f"  For {task.name}: {first_step}`--task {task.name}`.")
    return ready[0]
