"""Reading the logs of Inspect, with its own library."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench.errors import MissingResource
from isicbench.submissions.records import ParsedFile, submittable_answer
from isicbench.submissions.submission import system_name
from isicbench.support.console import counted, note, shorten

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog
    from inspect_ai.model import ModelOutput

HEADER_KEY = "isicbench"  # in the metadata of our tasks, and so of their logs
_OUR_JSON_LOG = re.compile(rb'\s*\{\s*"version": ?\d+,\s*"status":.*"' + HEADER_KEY.encode() + rb'": ?\{', re.DOTALL)
# Generation settings that change no text. Headers may hold keys.
_UNRECORDED = {"extra_headers", "max_connections", "max_retries", "timeout", "attempt_timeout", "cache", "batch"}
_UNFINISHED = ("max_tokens", "model_length", "content_filter")


def is_inspect_log(path: Path) -> bool:
    """Return whether it is in Inspect's own format, or a JSON log of one of our tasks."""
    with suppress(OSError):  # `read_file` reports it
        if path.suffix in (".eval", ".json") and path.is_file():
            with path.open("rb") as file:
                return path.suffix == ".eval" or bool(_OUR_JSON_LOG.match(file.read(1 << 20)))
    return False


def answer_of(output: "ModelOutput") -> str:
    """Return the text that `run` would keep. A reply that was cut off or filtered is no answer."""
    if output.empty or output.stop_reason in _UNFINISHED:
        return ""
    return submittable_answer(output.completion)


def read_log(path: Path) -> ParsedFile:
    try:
        from inspect_ai.log import read_eval_log
    except ImportError as error:
        raise MissingResource(f'{path} is a log of Inspect. In a clone, run `pip install ".[inspect]"`.') from error

    parsed = ParsedFile(str(path), counts_lines=False)
    try:
        log = read_eval_log(path.absolute(), exclude_fields={"messages", "events", "attachments", "store"})
    except Exception as error:  # a zip's, a codec's or a schema's
        cause = shorten(f"{type(error).__name__}: {error}")
        raise parsed.refusal(None, f"Inspect cannot read this log ({cause}). Copy it again.") from error
    samples = [sample for sample in log.samples or () if not sample.error]
    if not samples:
        raise parsed.refusal(None, f"this log has no finished sample; its status is {log.status}. Run the eval again.")
    if len({sample.epoch for sample in samples}) > 1:
        raise parsed.refusal(None, "this log has several epochs, and a file has one text per item. Use --epochs 1.")
    if failed := len(log.samples or ()) - len(samples):
        note(f"{path}: {counted(failed, 'sample')} ended in an error, and so lack a text. Run the eval again for them.")
    parsed.add_header(0, _header(log))
    for number, sample in enumerate(samples, 1):
        parsed.add(number, sample.id, answer_of(sample.output))
    return parsed


def _header(log: "EvalLog") -> dict[str, Any]:
    """Return what our task declared, with the model and the settings that the eval really used."""
    declared = (log.eval.metadata or {}).get(HEADER_KEY)
    header = {"system": system_name(log.eval.model), **(declared if isinstance(declared, dict) else {})}
    run = header["run"] if isinstance(header.get("run"), dict) else {}
    used = {
        "model": log.eval.model,
        "body": log.plan.config.model_dump(mode="json", exclude_none=True, exclude=_UNRECORDED),
        "solvers": [step.solver for step in log.plan.steps],
    }
    return header | {"run": run | {"configuration": {**run.get("configuration", {}), **used}}}
