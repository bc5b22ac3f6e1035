"""Chart review over HTTP."""

import pytest

from phenotype_lib.workspace import Workspace
from tests.support.charts import make_ward, stratum, truth
from tests.support.service import add_staff, ok, refusal

ENTRY = "/api/v1/library/depression"


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    workspace = make_ward(Workspace(tmp_path_factory.mktemp("charts")))
    add_staff(workspace)
    return workspace


def test_no_answer_tells_a_stratum_and_the_result_comes_at_the_end(service):
    cleo, paul, vera = map(service.client, ("cleo", "paul", "vera"))
    assert ok(paul.post(f"{ENTRY}/chart-plan", json={"size": 8}))["charts"] == 8
    review = ok(cleo.post(f"{ENTRY}/chart-reviews", json={"size": 8}))["review"]
    path = f"/api/v1/chart-reviews/{review}"
    assert "no yes or no" in refusal(cleo.post(f"{path}/finish"), 422)
    reading, strata, besides = ok(paul.get(path)), set(), []
    while chart := reading.pop("chart"):
        patient, _ = chart.pop("patient_id"), chart.pop("events")
        strata.add(stratum(patient))
        verdict = {"chart": chart.pop("chart"), "verdict": truth(patient)}
        besides.append(reading | chart | {"judged_charts": 0, "last_chart": 0})
        reading = ok(paul.post(f"{path}/verdicts", json=verdict))
    assert strata == {0, 1, 2} and besides == [besides[0]] * 8
    assert ok(paul.get(ENTRY))["chart_review"] is None

    result = ok(cleo.post(f"{path}/finish"))["result"]
    assert result["judged_patients"] == 8 and result["sensitivity"]["estimate"] is not None
    assert ok(cleo.post(f"{path}/finish"))["result"] == result
    assert "finished" in refusal(paul.post(f"{path}/verdicts", json=verdict), 409)
    [gated] = ok(vera.get(ENTRY))["chart_review"]["reviews"]
    assert (gated["judged_patients"], gated["sensitivity"]["estimate"]) == (None, None)
