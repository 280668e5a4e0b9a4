from .api.reward import reward as reward
from .api.run import Run as Run, run as run, sweep as sweep, train as train
from .api.score import compare as compare, score as score, validate as validate
from .api.score_texts import TextScores as TextScores, score_texts as score_texts
from .api.table import Table as Table, table as table
from .data.pictures import Picture as Picture
from .errors import (
    InputError as InputError,
    IsicbenchError as IsicbenchError,
    MissingResource as MissingResource,
    SystemFailure as SystemFailure,
)
from .metrics.base import ItemMetric as ItemMetric, Metric as Metric
from .metrics.columns import Score as Score
from .running.system import Context as Context, System as System
from .scoring.comparison import Comparison as Comparison
from .scoring.results import Result as Result
from .tasks import load_task as load_task
from .tasks.base import Paper as Paper, Split as Split, Task as Task
from .tasks.folder import FolderTask as FolderTask
from .tasks.isic.labelled import LabelledData as LabelledData
from .tasks.isic.language import Language as Language
from .tasks.isic.table import TableTask as TableTask
from .tasks.item import Item as Item
from .tasks.muse.split import MuseSplit as MuseSplit
from .tasks.muse.table import ExplanationTable as ExplanationTable, TablePost as TablePost

__version__: str
