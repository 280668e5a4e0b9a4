"""Turning a crash in a system's code into an error that names the file, the line and the next step."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from isicbench.errors import IsicbenchError, SystemFailure, Terminated, explained, is_out_of_memory
from isicbench.support import paths


@contextmanager
def reporting_crashes(name: str, doing: str) -> Iterator[None]:
    """Redirect a system's prints to standard error, and report its crash with the file and line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (IsicbenchError, KeyboardInterrupt, Terminated):
        raise
    except BaseException as error:  # also sys.exit, which would end the run as if it had worked
        if os.environ.get("ISICBENCH_TRACEBACK") and not isinstance(error, SystemExit):
            raise
        raise _failure(name, doing, error) from error


def _failure(name: str, doing: str, error: BaseException) -> IsicbenchError:
    if is_out_of_memory(error):
        return SystemFailure(
            f"{name} ran out of memory while {doing}. Close other programs, use smaller batches or a smaller model, "
            "or try another --device. Finished work is kept."
        )
    if isinstance(error, OSError) and _concerns_the_cache(error):
        return explained(error)
    what = f"it called exit({error.code!r})" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    after_an_edit = "; after an edit, add --resume" if doing == "predicting" else ""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return SystemFailure(
        f"{name} failed while {doing}: {what} ({place.filename}:{place.lineno}). Finished work is kept, and the same "
        f"command resumes{after_an_edit}. ISICBENCH_TRACEBACK=1 shows the traceback."
    )


def _concerns_the_cache(error: OSError) -> bool:
    unwritable = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
    return unwritable and Path(str(error.filename)).is_relative_to(paths.home())
