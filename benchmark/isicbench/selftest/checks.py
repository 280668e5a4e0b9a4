"""Running the cases: the CPU's float32 against stored outcomes, and all else against the CPU's float32."""

import gc
import io
import json
import os
import pkgutil
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from isicbench.selftest import neural_metrics
from isicbench.selftest.case import Case, Outcome, Setup, Timing, difference
from isicbench.support import cache
from isicbench.support.devices import DEVICES, full_precision

EXPECTED = Path(__file__).with_name("expected.json")

# Relative errors. The first is tight enough to catch TensorFloat-32. Gradients get more room, since rounding can
# switch a ReLU on or off.
_INFERENCE_TOLERANCE = 1e-4
_TRAINING_TOLERANCE = {"float32": 1e-3, "float16": 0.05, "bfloat16": 0.2}


@dataclass(frozen=True)
class Finding:
    name: str
    device: str
    precision: str
    passed: bool
    detail: str
    seconds: float | None = None  # these two are for a timing
    peak_gigabytes: float | None = None


def all_cases() -> list[Case]:
    return [*neural_metrics.CASES, *pkgutil.resolve_name("isicbench_systems.selftest:CASES")]


def all_timings() -> list[Timing]:
    return list(pkgutil.resolve_name("isicbench_systems.selftest:TIMINGS"))


@contextmanager
def prepared(device: str, profile: str) -> Iterator[Setup]:
    """Yield a setup with a cache of its own, so that the user's is neither needed nor trusted."""
    before = os.environ.get("ISICBENCH_HOME", "")  # an empty value counts as none
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        undo.callback(os.environ.update, ISICBENCH_HOME=before)
        os.environ["ISICBENCH_HOME"] = folder
        yield Setup(device, profile, "float32", Path(folder))


def run(setup: Setup) -> Iterator[Finding]:
    expected = json.loads(EXPECTED.read_bytes())[setup.profile]
    for case in all_cases():
        chosen = case.training_precision(setup.device) if case.training_precision else "float32"
        yield from check(case, setup, expected[case.name], [chosen])
    for timing in all_timings() if setup.paper else ():
        yield measure(timing, setup)


def check(case: Case, setup: Setup, stored: Outcome, precisions: Sequence[str]) -> Iterator[Finding]:
    on_cpu = replace(setup, device_name="cpu")
    own = on_cpu if setup.device.type == "cpu" else setup
    reference, source = stored, "the stored result"
    for way in dict.fromkeys([on_cpu, own, *(replace(own, precision=precision) for precision in precisions)]):
        tolerance = _TRAINING_TOLERANCE[way.precision] if case.training_precision else _INFERENCE_TOLERANCE
        try:
            found = compute(case, way)
            passed, detail = _compare(found, reference, tolerance, source)
        except Exception as error:  # so that the other cases still run
            found, passed, detail = stored, False, _crash(error)
        yield Finding(case.name, way.device.type, way.precision, passed, detail)
        if way == on_cpu and found is not stored:
            reference, source = found, "float32 on the CPU"


def compute(case: Case, setup: Setup) -> Outcome:
    """Run a case, without the notes on epochs and caches that would be printed between the findings."""
    with _as_in_a_training_loop(setup.device), full_precision(), cache.bypassed(), redirect_stderr(io.StringIO()):
        return case.compute(setup)


def measure(timing: Timing, setup: Setup) -> Finding:
    device = setup.device
    _reset_peak_memory(device)
    try:
        with full_precision(), redirect_stderr(io.StringIO()):
            timed = timing.measure(replace(setup, precision="auto"))
    except Exception as error:
        return Finding(timing.name, device.type, "", False, _crash(error))
    peak = _peak_gigabytes(device)
    return Finding(timing.name, device.type, timed.precision, True, timed.detail, timed.seconds, peak)


def _compare(found: Outcome, expected: Outcome, tolerance: float, source: str) -> tuple[bool, str]:
    largest, texts = 0.0, []
    for name, wanted in expected.items():
        ours: list[Any] = found[name]
        theirs: list[Any] = wanted
        if isinstance(wanted[0], str):
            texts += [(name, *pair) for pair in zip(ours, theirs, strict=True)]
        elif (share := difference(ours, theirs)) > tolerance:
            return False, f"{name}: off by {share:.1e} from {source}, where {tolerance:g} is allowed"
        else:
            largest = max(largest, share)
    differing = [f"{name}: {text!r} should be {right!r}" for name, text, right in texts if text != right]
    if len(differing) > 1:  # rounding may tip one close call
        return False, f"{len(differing)} of {len(texts)} texts differ from {source}; {differing[0]}"
    same = f"; {len(texts) - len(differing)} of {len(texts)} texts the same" if texts else ""
    return True, f"within {largest:.0e} of {source}{same}"


def _crash(error: Exception) -> str:
    if os.environ.get("ISICBENCH_TRACEBACK"):
        raise error
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


@contextmanager
def _as_in_a_training_loop(device: torch.device) -> Iterator[None]:
    """Autocast and TensorFloat-32 are on, so that the cases show whether `full_precision` works on this device."""
    backends: Any = torch.backends
    with ExitStack() as stack:
        stack.callback(setattr, backends, "fp32_precision", backends.fp32_precision)
        backends.fp32_precision = "tf32"
        stack.enter_context(torch.autocast(device.type if device.type in DEVICES else "cpu", cache_enabled=False))
        yield


def _reset_peak_memory(device: torch.device) -> None:
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_gigabytes(device: torch.device) -> float | None:
    """Return the peak memory of a CUDA device, or of the process on Linux. Elsewhere no peak can be reset."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated() / 1e9
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if device.type == "cpu" and status.exists() else None
    return int(peak[1]) * 1024 / 1e9 if peak else None
