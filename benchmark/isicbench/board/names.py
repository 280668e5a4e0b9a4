"""Entries' names: each must be visible, and look like no other on its table."""

import re
import unicodedata
from collections import defaultdict

from isicbench.board.state import Board
from isicbench.scoring.runs import group_seeds
from isicbench.submissions.identity import differences, system_of
from isicbench.submissions.submission import Header
from isicbench.support.console import shorten

# Letters and marks that draw nothing. The format and control characters are told by their category.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Cyrillic and Greek letters that most fonts draw as Latin ones.
_LOOK_ALIKES = str.maketrans("АВЕКМНОРСТХІЈЅаеорсухіјѕһԁӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEKMHOPCTXIJSaeopcyxijshdlABEZHIKMNOPTYXo")


def appearances(name: str) -> set[str]:
    """Return a name's forms without case, invisible characters and look-alike letters. A blank name has none."""
    plain = _BLANK.sub("", unicodedata.normalize("NFKC", name))
    drawn = (letter for letter in plain if letter.isspace() or unicodedata.category(letter) not in ("Cf", "Cc"))
    visible = "".join(drawn)
    if all(letter.isspace() or unicodedata.category(letter).startswith("M") for letter in visible):
        return set()
    latin = visible.translate(_LOOK_ALIKES)
    return {" ".join(spelling.casefold().split()) for spelling in (visible, latin, latin.replace("I", "l"))}


class Names:
    """The file that owns each name, starting from a board's scored entries."""

    def __init__(self, board: Board) -> None:
        self._tasks = board.tasks
        self._holders: dict[tuple[str, str, str], str] = {}
        self._headers: dict[str, Header] = {}  # by file
        self._namesakes: dict[tuple[str, ...], list[str]] = defaultdict(list)  # the files of one name in one folder
        claims = (
            self.claim(file, entry.result.task, entry.result.split, entry.result.system, entry.source.header)
            for file, entry in board.entries.items()
        )
        self.problems = list(filter(None, claims))

    def claim(self, file: str, task: str, split: str, name: str, header: Header) -> str | None:
        """Give the file that name, or return why it cannot have it. The seeds of a system share theirs."""
        if not (seen := appearances(name)):
            return f"{file}: the name is blank. Set `system` in its header."
        self._headers[file] = header
        (namesakes := self._namesakes[task, split, name, file.rpartition("/")[0]]).append(file)
        seeds = next(group for group in group_seeds(namesakes, self._headers.__getitem__) if file in group)
        holders = ["a control"] if not seen.isdisjoint(self._tasks[task].spec.controls) else []
        holders += [self._holders.setdefault((task, split, spelling), file) for spelling in sorted(seen)]
        if others := [holder for holder in holders if holder not in seeds]:
            other = self._headers[others[0]] if others[0] in namesakes else header
            taken = f"{file}: the name {shorten(name)} is taken by {others[0]}"
            ours, theirs = system_of(header), system_of(other)
            if ("code" in ours) != ("code" in theirs):
                return (
                    f"{taken}, and only one of the two records its code and data, as `run` now does. "
                    "If they are seeds of one system, run both again. If not, set `system` in its header."
                )
            differing = differences(ours, theirs)
            return (
                taken
                + (f", which differs in its {' and '.join(differing)}" if differing else "")
                + ". Set `system` in its header. Runs of one system share a folder, and each has its own seed "
                'in an otherwise equal header, as in "run": {"seed": 1}.'
            )
        return None
