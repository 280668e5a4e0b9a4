"""Entries' names: each must be visible, and look like no other on its table."""

import re
import unicodedata

from isicbench.board.state import Board
from isicbench.submissions.records import shorten

# Letters and marks that draw nothing. The format and control characters are told by their category.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Cyrillic and Greek letters that most fonts draw as Latin ones.
_LOOK_ALIKES = str.maketrans("АВЕКМНОРСТХІЈЅаеорсухіјѕһԁӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEKMHOPCTXIJSaeopcyxijshdlABEZHIKMNOPTYXo")


def appearance(name: str) -> str:
    """The same for names that a reader cannot tell apart, or only by their case."""
    plain = _BLANK.sub("", unicodedata.normalize("NFKC", name)).translate(_LOOK_ALIKES)
    visible = (letter for letter in plain if letter.isspace() or unicodedata.category(letter) not in ("Cf", "Cc"))
    return " ".join("".join(visible).casefold().split())


class Names:
    """Who holds each name. It starts with a board's scored entries."""

    def __init__(self, board: Board) -> None:
        self._tasks = board.tasks
        self._holders: dict[tuple[str, str, str], str] = {}
        results = {file: entry.result for file, entry in board.entries.items()}
        claims = (self.claim(file, result.task, result.split, result.system) for file, result in results.items())
        self.problems = list(filter(None, claims))

    def claim(self, file: str, task: str, split: str, name: str) -> str | None:
        """Why the file cannot have that name, if so."""
        if not (seen := appearance(name)):
            return f"{file}: the name is blank. Set `system` in its header."
        is_control = seen in self._tasks[task].spec.controls
        holder = "a control" if is_control else self._holders.setdefault((task, split, seen), file)
        if holder != file:
            return f"{file}: the name {shorten(name)} is taken by {holder}. Set `system` in its header."
        return None
