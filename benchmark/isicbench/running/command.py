"""A system that is a program in any language: it reads items and writes texts, both as JSON Lines."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from isicbench import workers
from isicbench.errors import InputError, SystemFailure
from isicbench.running.system import Context, StreamingSystem
from isicbench.submissions.records import MAX_RECORD_CHARACTERS
from isicbench.support.console import shorten
from isicbench.tasks import Item

_DEFAULT_TIMEOUT = 600.0
_TORCHRUN_VARIABLE = re.compile(r"TORCHELASTIC_|MASTER_(ADDR|PORT)$|((LOCAL|GROUP|ROLE)_)?(RANK|WORLD_SIZE)$")
_RESUMES = "Finished work is kept, and the same command resumes."


class CommandSystem(StreamingSystem[Item]):
    """The program is started once, in the system's folder, and gets every item that is still to do."""

    def __init__(self, context: Context, command: Sequence[str], folder: Path, timeout: float | None) -> None:
        super().__init__(context)
        self._command, self._folder, self._timeout = list(command), folder.resolve(), timeout or _DEFAULT_TIMEOUT

    def configuration(self) -> dict[str, Any]:
        return {"command": self._command, **self.context.settings}

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        waiting = {item.id: item for batch in work for item in batch}
        total, lines = len(waiting), SimpleQueue[bytes]()
        with tempfile.TemporaryFile() as inputs:
            inputs.writelines(json.dumps(item.to_json()).encode() + b"\n" for item in waiting.values())
            inputs.seek(0)
            process = self._start(inputs)
        threading.Thread(target=_forward, args=(process.stdout, lines), daemon=True).start()
        try:
            number = 0
            while line := lines.get(timeout=self._timeout):
                number += 1
                if line.strip():
                    item, text = self._parse(line, number, waiting)
                    del waiting[item]
                    yield {item: text}
            status = process.wait(self._timeout)
        except (Empty, subprocess.TimeoutExpired) as error:
            raise self._failure(
                f"wrote nothing for {self._timeout:g} s, after {total - len(waiting):,} of {total:,} items, and was "
                "stopped. Have it flush each line, or raise `timeout` in its system.toml"
            ) from error
        finally:
            _stop(process)
        if status or waiting:
            raise self._failure(
                f"ended with status {status}, after {total - len(waiting):,} of {total:,} items. It must write one "
                "line for each item, and end with status 0"
            )

    def _start(self, inputs: IO[bytes]) -> subprocess.Popen[bytes]:
        context = self.context
        known = {"task": context.task, "profile": context.profile, "device": context.device, "seed": context.seed}
        known |= {"kind": context.facts.kind, "gpu": workers.local_rank(), "settings": dict(context.settings)}
        # Without torchrun's variables, or the program might take itself for a worker and share out its items again.
        environment = {name: value for name, value in os.environ.items() if not _TORCHRUN_VARIABLE.match(name)}
        environment |= {"ISICBENCH_CONTEXT": json.dumps(known, default=str), "PYTHONUNBUFFERED": "1"}
        command = [sys.executable if word == "{python}" else word for word in self._command]
        try:
            return subprocess.Popen(
                command, stdin=inputs, stdout=subprocess.PIPE, cwd=self._folder, env=environment, process_group=0
            )
        except OSError as error:
            raise InputError(
                f"{self._folder / 'system.toml'}: {command[0]} cannot be started ({error.strerror}). `command` lists "
                "a program on the PATH, or ./one in that folder, and then its arguments."
            ) from error

    def _parse(self, line: bytes, number: int, waiting: Mapping[str, Item]) -> tuple[str, str]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        match record:
            case {"id": str() | int() as item, "text": str(text)}:
                if str(item) in waiting:
                    return str(item), text
                raise self._failure(f"wrote an unknown or repeated id on line {number}: {shorten(str(item))}")
        raise self._failure(
            f"wrote `{shorten(line.decode(errors='replace').strip(), 60)}` on line {number}. Each line must be "
            '{"id": "...", "text": "..."}; send anything else to standard error'
        )

    def _failure(self, what: str) -> SystemFailure:
        return SystemFailure(f"The command of {self._folder.name} {what}. {_RESUMES}")


def _forward(output: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    with output:
        while line := output.readline(MAX_RECORD_CHARACTERS):
            lines.put(line)
    lines.put(b"")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Kill the process and its children, which might hold a GPU."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
