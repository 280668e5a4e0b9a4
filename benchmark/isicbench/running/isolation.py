"""Starting a new Python process for a system, where this one would give it another version's modules."""

import functools
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import cloudpickle

from isicbench.errors import InputError, IsicbenchError, SystemFailure
from isicbench.running.importing import needs_new_process, path_without_systems
from isicbench.running.system_folder import find_system
from isicbench.support import console
from isicbench.tasks import Task

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def isolated(function: FunctionT) -> FunctionT:
    """Make a public function, whose first argument is a system, run in a new process when that is needed."""

    @functools.wraps(function)
    def call(system: str | Path, *arguments: Any, **options: Any) -> Any:
        if not needs_new_process(find_system(system)):
            return function(system, *arguments, **options)
        console.note("This process holds modules of another system, or from before an edit, so the run gets a new one.")
        options = {name: _portable(value) for name, value in options.items()}
        try:  # unlike pickle, cloudpickle takes a notebook's own functions and classes
            pickled = cloudpickle.dumps((call, [system, *map(_portable, arguments)], options))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"An argument cannot go to a new process ({error}). Restart Python instead.") from error
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "call")
            file.write_bytes(pickled)
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(path_without_systems())}
            command = [sys.executable, "-P", "-m", __name__, str(file)]
            with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, errors="replace") as process:
                sys.stderr.writelines(process.stderr or ())  # a notebook shows only what goes through sys.stderr
            if process.returncode:
                raise SystemFailure(f"The process of {system} ended with status {process.returncode}. Run it again.")
            if isinstance(outcome := pickle.loads(file.read_bytes()), IsicbenchError):
                raise outcome
        return outcome

    return cast(FunctionT, call)


def _portable(value: Any) -> Any:
    return value.spec.folder or value.name if isinstance(value, Task) else value


if __name__ == "__main__":
    _function, _arguments, _options = pickle.loads(Path(sys.argv[1]).read_bytes())
    try:
        _outcome = _function(*_arguments, **_options)
    except IsicbenchError as _error:
        _outcome = _error
    Path(sys.argv[1]).write_bytes(pickle.dumps(_outcome))
