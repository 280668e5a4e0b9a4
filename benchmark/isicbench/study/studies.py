"""The study for a kind of task."""

from isicbench.errors import InputError
from isicbench.study.isic import IsicStudy
from isicbench.study.muse import MuseStudy
from isicbench.study.protocol import Study

_STUDIES = {study.kind: study for study in (IsicStudy(), MuseStudy())}


def study_for(kind: str) -> Study:
    if kind not in _STUDIES:
        raise InputError(f"There are studies for tasks of the kinds {' and '.join(_STUDIES)}, but not for {kind}.")
    return _STUDIES[kind]
