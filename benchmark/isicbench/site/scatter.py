"""The layout of the plot that sets a paper's metric against the score that ranks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from isicbench.metrics.columns import Score
from isicbench.scoring.rows import Row
from isicbench.site.views import View, round_ticks
from isicbench.support.console import short_name

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 14, 14, 42  # margins, in pixels
_LINE, _RADIUS = 13, 5  # about the room that a label's line and a mark take
_CLEARANCE = 5  # how much nearer a label is to its own mark than to any other
_MOST_LABELS = 24

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Point:
    row: Row
    values: tuple[float, float]
    x: float
    y: float
    label: tuple[str, float, float] | None = None  # its text, and its end that is next to the mark


class Scatter:
    def __init__(self, view: View, across: Score, width: int, height: int) -> None:
        self.width, self.height, self.across = width, height, across
        self.frame: Box = _LEFT, _TOP, width - _RIGHT, height - _BOTTOM
        # Where labels compete for room, the reference points, the leader and the controls come first.
        rows = [*view.points, *view.entries[:1], *view.controls, *view.entries[1:]]
        pairs = [(row, (view.value(row, across), view.value(row))) for row in rows if view.figure(row, across)]
        self._ticks = [round_ticks([values[axis] for _, values in pairs]) for axis in (0, 1)]
        self.x_ticks = [(tick, self._x(tick)) for tick in self._ticks[0]]
        self.y_ticks = [(tick, self._y(tick)) for tick in self._ticks[1]]
        self.points = self._labelled([Point(row, (x, y), self._x(x), self._y(y)) for row, (x, y) in pairs])

    def _x(self, value: float) -> float:
        return _scaled(value, self._ticks[0], self.frame[0], self.frame[2])

    def _y(self, value: float) -> float:
        return _scaled(value, self._ticks[1], self.frame[3], self.frame[1])

    def _labelled(self, points: Sequence[Point]) -> list[Point]:
        """A label goes to the first side of its mark that is free. Without one, it is left out."""
        taken: list[Box] = []
        labelled = list(points)
        for number, point in enumerate(points[:_MOST_LABELS]):
            text = short_name(point.row.title, 28)
            length, gap = sum(map(_letter_width, text)), _RADIUS + 2
            lefts = point.x + gap, point.x - gap - length
            places = [(left, point.y - _LINE / 2) for left in lefts]
            places += [(left, top) for top in (point.y - _LINE - 3, point.y + 3) for left in lefts]
            boxes = [(left, top, left + length, top + _LINE) for left, top in places]
            inside = [box for box in boxes if box[0] >= _LEFT and box[2] <= self.width and box[3] <= self.frame[3]]
            free = (box for box in inside if not any(_overlap(box, other) for other in taken))
            if box := next((box for box in free if _belongs_to(box, point, points)), None):
                taken.append(box)
                nearest = box[0] if box[0] > point.x else box[2]
                labelled[number] = replace(point, label=(text, round(nearest, 1), round(box[3] - 2.5, 1)))
        return labelled


def _scaled(value: float, ticks: Sequence[float], start: float, end: float) -> float:
    return round(start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)


def _letter_width(letter: str) -> float:
    """In pixels, in the widest of the usual fonts."""
    if letter in "mwMW@%" or not letter.isascii():
        return 11.5
    return 4.6 if letter in " .,:()-fijlrtI" else 9 if letter.isupper() or letter in "+#&=<>~" else 7.3


def _belongs_to(label: Box, own: Point, points: Sequence[Point]) -> bool:
    """Whether a reader takes it for that mark's. Of marks that overlap, it need only be at the nearest."""

    def distance(point: Point) -> float:
        across, down = max(label[0] - point.x, point.x - label[2]), max(label[1] - point.y, point.y - label[3])
        return math.hypot(max(across, 0), max(down, 0))

    return all(
        distance(other) >= distance(own) + _CLEARANCE * (math.dist((own.x, own.y), (other.x, other.y)) > _RADIUS)
        for other in points
    )


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
