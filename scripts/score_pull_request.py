"""Score the predictions that a commit adds, with the code that is checked out. Prints Markdown.

Nothing of the commit is checked out or run: its files under submissions/ are copied as bytes.
"""

import io
import subprocess
import sys
import textwrap
from contextlib import redirect_stderr
from pathlib import Path, PurePosixPath

from isicbench import InputError, IsicbenchError
from isicbench.board.state import Board
from isicbench.board.submitted import FOLDER, is_entry
from isicbench.board.updating import update
from isicbench.reports.render import render
from isicbench.reports.score_report import score_report
from isicbench.submissions.reading import MAX_BYTES
from isicbench.support import console, files

_DELETED, _REGULAR = "000000", ("100644", "100755")


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], check=True, stdout=subprocess.PIPE).stdout


def _changes(commit: str) -> dict[str, str | None]:
    """Each changed file's new blob, or None where it is deleted."""
    fields = _git("diff", "--raw", "-z", "--no-renames", "--no-abbrev", f"HEAD...{commit}", "--").split(b"\0")
    changes, problems = {}, []
    for change, name in zip(fields[::2], fields[1::2], strict=False):
        (_, mode, _, blob, _), file = change.decode().split(), name.decode(errors="replace")
        parts = PurePosixPath(file).parts
        if parts[0] != FOLDER or len(parts) < 2 or not all(map(is_entry, parts)):
            problems.append(f"{file} is not a predictions file under {FOLDER}/. Send it in a pull request of its own.")
        elif parts[1].lower() == "reference":
            problems.append(f"{file} is among the reference systems' predictions. Put yours directly in {FOLDER}/.")
        elif mode not in (_DELETED, *_REGULAR):
            problems.append(f"{file} is a link or a submodule. Commit the predictions file itself.")
        elif mode != _DELETED and int(_git("cat-file", "-s", blob)) > MAX_BYTES:
            problems.append(f"{file} is over {MAX_BYTES >> 20} MB. Is it the right file?")
        changes[file] = None if mode == _DELETED else blob
    if problems:
        raise InputError("\n".join(problems))
    return changes


def main(commit: str) -> None:
    changes = _changes(commit)
    for file, blob in changes.items():
        if Path(file).exists():
            console.warn(f"This {'replaces' if blob else 'removes'} {file}. Check that its owner sent it.")
            Path(file).unlink()
        if blob:
            files.write_bytes(Path(file), _git("cat-file", "blob", blob))
    board = Board(Path())
    update(board)
    for file in sorted(changes.keys() & board.entries.keys()):
        result = board.entries[file].result
        print(render(score_report(result, board.tasks[result.task]), "markdown"))


if __name__ == "__main__":
    notes, status = io.StringIO(), 0
    try:
        with redirect_stderr(notes):
            main(sys.argv[1])
    except IsicbenchError as error:
        notes.write(console.printable(f"error: {error}\n"))
        status = error.exit_status
    finally:
        sys.stderr.write(notes.getvalue())
    # A maintainer must see that a file copies the references, or replaces another's. Indented, it stays text.
    print("\n### Notes and warnings\n", textwrap.indent(notes.getvalue(), "    "), sep="\n")
    sys.exit(status)
