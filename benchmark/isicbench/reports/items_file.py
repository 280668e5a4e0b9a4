"""The file of `score --items`: JSON Lines, CSV or TSV, by its name."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.reports.render import as_csv
from isicbench.submissions.submission import Submission, json_lines
from isicbench.support import console, files, outputs

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_UNWRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".pkl", ".html", ".md", ".tex")


def check_items_output(path: Path, submission: Submission, *, force: bool) -> None:
    if path.suffix.lower() in _UNWRITTEN:
        raise InputError(
            f"Items' scores cannot be written as {path.suffix}. End the name in .csv, .tsv, .json or .jsonl."
        )
    outputs.check(path, _made_by(submission), force=force)


def write_items(path: Path, submission: Submission, records: Sequence[Mapping[str, Any]], *, force: bool) -> None:
    if delimiter := _DELIMITERS.get(path.suffix.lower()):
        flat = [{name: _cell(value) for name, value in record.items()} for record in records]
        content = as_csv(flat, delimiter).encode("utf-8-sig")  # with a BOM, so that a spreadsheet reads UTF-8
    else:
        is_array = path.suffix.lower() == ".json"
        content = json.dumps(records, indent=1).encode() if is_array else json_lines(path, records)
    outputs.write(path, content, _made_by(submission), force=force)
    console.note(f"Wrote {console.counted(len(records), 'item')} to {path}.")


def _made_by(submission: Submission) -> dict[str, str]:
    return {"command": "score", "predictions": files.digest(dict(submission.texts))}


def _cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False)
    return " | ".join(map(str, value)) if isinstance(value, list) else value
