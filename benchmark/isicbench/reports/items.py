"""The file of `score --items`: JSON Lines, or CSV by its name."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from isicbench import console, files
from isicbench.reports.formats import as_csv
from isicbench.submissions.submission import write_lines

_STARTS = (b'{"id": ', b'\xef\xbb\xbf"id","image",')


def check_items_output(path: Path, predictions: object, *, force: bool) -> None:
    def is_earlier(path: Path) -> bool:
        with path.open("rb") as file:
            first = file.readline(1 << 20)
        is_scored = isinstance(predictions, str | Path) and Path(predictions).exists() and path.samefile(predictions)
        return first.startswith(_STARTS) and b'"references"' in first and b'"prediction"' in first and not is_scored

    files.check_output(path, "an earlier file of items' scores", is_earlier, force=force)


def write_items(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    if path.suffix.lower() == ".csv":
        flat = [{name: _cell(value) for name, value in record.items()} for record in records]
        files.write_bytes(path, as_csv(flat).encode("utf-8-sig"))  # with a BOM, so that a spreadsheet reads UTF-8
    else:
        write_lines(path, records)
    console.note(f"Wrote {console.counted(len(records), 'item')} to {path}.")


def _cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False)
    return " | ".join(map(str, value)) if isinstance(value, list) else value
