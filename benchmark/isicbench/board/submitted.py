"""The files under `submissions/`, read without any task's data."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from isicbench.errors import InputError
from isicbench.submissions.field_paths import column
from isicbench.submissions.fields import Fields, add_records, add_rows
from isicbench.submissions.ids import Ids
from isicbench.submissions.loading import splits_for
from isicbench.submissions.matching import match
from isicbench.submissions.reading import name_of, read_file
from isicbench.submissions.records import TEXT_KEYS, ParsedFile, candidate_keys, named_ids
from isicbench.submissions.submission import DISPLAY_KEYS, Header, Submission
from isicbench.submissions.text_field import EXMORE_COLUMNS
from isicbench.support import files
from isicbench.support.redaction import redacted
from isicbench.tasks import Task

FOLDER = "submissions"
REFERENCE = f"{FOLDER}/reference/"  # the reference systems' predictions, which the package carries
_CONVERT = "Submit what `isicbench validate FILE --out NEW.jsonl` writes."
_OTHER_NAMES = f"has its ids or predictions under other names than `id` and `text`. {_CONVERT}"
_NO_ENTRIES = ("readme", "readme.md", "readme.txt", "thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class SubmissionFile:
    root: Path
    file: str  # relative to the root, with forward slashes
    header: Header
    texts: dict[str, str]  # by the ids as the file spells them
    digest: str  # of what was read, so that line endings and compression do not count

    @classmethod
    def read(cls, root: Path, file: str) -> "SubmissionFile":
        path = root / file
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{file} is a link or a special file. Put the predictions file itself there.")
        parsed = read_file(path)
        _add_records_by_name(parsed, file)
        if parsed.problems:
            match(parsed, name_of(path), splits_for(parsed, None, None))  # raises with all of them
        header, records = parsed.header or Header(), [(record.id, record.text) for record in parsed.records]
        if private := [key for key, value in asdict(header).items() if redacted(value) != value]:
            raise InputError(
                f"{file} has a secret or an absolute path in its header's `{private[0]}`, and a board publishes that. "
                f"{_CONVERT} If a real key was in it, replace that key."
            )
        declared = {key: value for key, value in asdict(header).items() if key not in DISPLAY_KEYS}
        # These two came after the first stored digests, so they count only where a file has them.
        added = [declared.pop("trained_against"), [record.ablated for record in parsed.records if record.ablated]]
        return cls(root, file, header, dict(records), files.digest([declared, records, *filter(None, added)]))

    def submission(self, own_tasks: Sequence[Task] = ()) -> Submission:
        """Joined to its split, which needs the task's data."""
        parsed = read_file(self.root / self.file)
        add_records(parsed, Fields(), splits := splits_for(parsed, None, None, own_tasks))
        if not parsed.problems and {record.id: record.text for record in parsed.records} != self.texts:
            raise InputError(f"{self.file} {_OTHER_NAMES}")
        return match(parsed, name_of(Path(self.file)), splits)


def _add_records_by_name(parsed: ParsedFile, file: str) -> None:
    """A board must tell whether a file has changed without any task's data, and so goes by the fields' names."""
    if not parsed.rows:
        return
    ids, texts = named_ids(parsed.rows[0].fields), candidate_keys(tuple(parsed.rows[0].fields))[1]
    if list(parsed.rows[0].fields) == EXMORE_COLUMNS:
        ids, texts = ("1",), ("4",)
    if not (ids and texts):
        raise InputError(f"{file}:{parsed.rows[0].line}: it {_OTHER_NAMES}")
    text = min(texts, key=lambda name: [key != name.strip().lower() for key in TEXT_KEYS])
    add_rows(parsed, Ids(ids[:1], column(parsed.rows, ids[0])), text)


def submitted_files(root: Path) -> list[str]:
    """Everything under `submissions/` but hidden files and READMEs."""
    found = []
    for folder, subfolders, names in os.walk(root / FOLDER):
        subfolders[:] = [name for name in subfolders if is_entry(name)]
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        found += [Path(folder, name).relative_to(root).as_posix() for name in (*names, *links) if is_entry(name)]
    return sorted(found)


def is_entry(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _NO_ENTRIES
