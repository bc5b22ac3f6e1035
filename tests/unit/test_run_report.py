import math

import pytest
from pydantic import TypeAdapter

from phenotype_lib.runs.report import stability_index
from phenotype_lib.runs.report_records import RunReport
from phenotype_lib.runs.text import report_text


def test_the_stability_index_by_hand():
    # From a half and a half to a quarter and three quarters.
    expected = -0.25 * math.log(0.5) + 0.25 * math.log(1.5)
    assert stability_index([50, 50, 0], [100, 300, None]) == pytest.approx(expected, abs=5e-4)
    assert stability_index([20, 60], [200, 600]) == 0
    assert stability_index([None, 0], [50, 50]) is None


def test_names_stay_text_in_markdown():
    name = "![x](http://a.example/x) <b>|"
    concept = {"name": name, "version": 1, "patients": None}
    concept |= {"prevalence": None, "previous_prevalence": 0.5}
    report = {"loads": [], "cohort": None, "scores": None, "warnings": [], "concepts": [concept]}
    assert r"\!\[x\](http\://a.example/x) \<b\>\|" in report_text(report, markdown=True)
    assert name in report_text(report)


def test_a_stored_report_may_hide_counts_and_lack_snapshot():
    load = {"name": "ward", "patients": 120, "events": 900, "added_events": None}
    load |= {"replaced_events": 30, "rejected_events": {"no code": None}}
    report = {"loads": [load], "cohort": None, "model": None, "scores": None}
    report |= {"concepts": [], "warnings": []}
    assert TypeAdapter(RunReport).validate_python(report) == report
    assert "ward 120 900 hidden 30" in " ".join(report_text(report).split())
