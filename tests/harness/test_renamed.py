"""Undocumented names of d5a318a that have been renamed since."""

from isicbench.reports.rows import Row
from isicbench.scoring.results import Estimate
from isicbench.submissions.json_formats import read_json
from isicbench.submissions.records import Reading
from isicbench.submissions.tables import read_table


def test_a_keyword_keeps_its_released_name():
    parsed = Reading("file")
    read_json('{"id": "1", "text": "one"}\n', reading=parsed)
    read_table("id,text\n2,two\n", reading=parsed)
    assert [record.text for record in parsed.records] == ["one", "two"]


def test_a_cell_takes_a_score_by_its_name():
    row = Row("system", "entry", {"all": {"cider": Estimate(0.12345, 0.1, 0.2)}}, "")
    assert row.cell("all", name="cider") == "0.123"
