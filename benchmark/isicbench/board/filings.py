"""The files under `submissions/`, read without any task's data."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

from isicbench import files
from isicbench.errors import InputError
from isicbench.submissions.matching import match
from isicbench.submissions.reading import name_of, read_file
from isicbench.submissions.submission import Header, Submission

FOLDER = "submissions"
_NO_ENTRIES = ("readme", "readme.md", "readme.txt", "thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class Filing:
    root: Path
    file: str  # relative to the root, with forward slashes
    header: Header
    texts: dict[str, str]  # by the ids as the file spells them
    digest: str  # of what was read, so that line endings and compression do not count

    @classmethod
    def read(cls, root: Path, file: str) -> "Filing":
        path = root / file
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{file} is a link or a special file. Put the predictions file itself there.")
        reading = read_file(path)
        if reading.problems:
            match(reading, name_of(path))  # raises with all of them
        header, records = reading.header or Header(), [(record.id, record.text) for record in reading.records]
        return cls(root, file, header, dict(records), files.digest([asdict(header), records]))

    def submission(self) -> Submission:
        """Joined to its split, which needs the task's data."""
        return match(read_file(self.root / self.file), name_of(Path(self.file)))


def filed_names(root: Path) -> list[str]:
    """Everything under `submissions/` but hidden files and READMEs."""
    found = []
    for folder, subfolders, names in os.walk(root / FOLDER):
        subfolders[:] = [name for name in subfolders if is_entry(name)]
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        found += [Path(folder, name).relative_to(root).as_posix() for name in (*names, *links) if is_entry(name)]
    return sorted(found)


def is_entry(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _NO_ENTRIES
