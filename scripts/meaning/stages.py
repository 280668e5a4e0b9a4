"""The stages of the judge's training. Each is one pass, and goes on from the adapter of the one before."""

from typing import Any, NamedTuple


class Stage(NamedTuple):
    number: int
    learning_rate: float  # it warms up to this, and decays to 0
    repeated: float = 0  # the share of the earlier stages' posts, so that they are not forgotten
    templates: range = range(0)  # the lines of templates.txt that it uses
    has_other_references: bool = False  # whether rewordings of the caption also serve as references
    middling_in_boilerplate: int = 0  # how many half-right texts are wrapped in templates
    literal_in_boilerplate: int = 0  # the same, for texts with the opposite stance
    two_readings: int = 0  # how many right texts are spliced with a literal reading
    edit_weight: float = 3  # weight in the loss of the squared change in score that an empty edit causes
    gain_weight: float = 0  # weight of a further penalty where that change is a gain
    kept: float = 1  # the share of its change to the adapter that is kept (Wortsman et al., 2022), chosen on val


_LATE: dict[str, Any] = {"has_other_references": True, "edit_weight": 6, "gain_weight": 2.5}
STAGES = (
    Stage(1, 4e-4),
    Stage(2, 3e-4, repeated=0.25, templates=range(201)),
    Stage(3, 1.5e-4, repeated=0.08, templates=range(201)),
    Stage(4, 2e-4, repeated=0.05, templates=range(674), middling_in_boilerplate=900, **_LATE),
    Stage(
        5,
        1.5e-4,
        repeated=0.27,
        templates=range(1047),
        middling_in_boilerplate=700,
        literal_in_boilerplate=250,
        **_LATE,
    ),
    Stage(
        6,
        1e-4,
        repeated=0.13,
        templates=range(1000, 1299),
        middling_in_boilerplate=480,
        literal_in_boilerplate=170,
        kept=2 / 3,  # at 1, empty edits gain least, but right one-sentence answers score 3 less than at 0
        **_LATE,
    ),
    Stage(
        7,
        1.2e-4,
        repeated=0.19,
        templates=range(674, 1299),
        middling_in_boilerplate=330,
        literal_in_boilerplate=120,
        two_readings=450,
        kept=0.75,  # at 1, the judge misses its target of 90% on SIGN
        **_LATE,
    ),
)
