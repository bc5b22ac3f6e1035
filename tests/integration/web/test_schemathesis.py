"""Requests generated from the OpenAPI document, valid and not, never give a 5xx.

PHENOLOOP_EXAMPLES sets how many each operation gets.
"""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from phenotype_lib.accounts import users
from tests.support.library import drafted
from tests.support.service import ApiSession, ok

EXAMPLES = int(os.environ.get("PHENOLOOP_EXAMPLES", 6))
REAL = {
    "cohort": ["psych"],
    "dataset": ["hospital"],
    "ref": ["anxiety", "insomnia@1", "psych", "pressure@draft"],
    "name": ["vera"],
    "model": ["psych@1"],
    "patient_id": ["p1"],
    "concept": ["worry"],
    "code": ["ICD9CM:300.02"],
    "codes": [["ICD9CM:300.*"]],
}
"""Mixed in, or nearly every request would end at a 404."""


@st.composite
def partly_real(draw, value, real):
    if not isinstance(value, dict):
        return value
    return {
        key: draw(
            st.sampled_from(real[key])
            if key in real and draw(st.integers(0, 3)) < 3
            else partly_real(item, real)
        )
        for key, item in value.items()
    }


@pytest.mark.parametrize("mode", [GenerationMode.POSITIVE, GenerationMode.NEGATIVE])
def test_no_request_gives_a_server_error_or_an_undocumented_answer(live_service, mode):
    workspace, name = live_service.workspace, f"fuzzer {mode.value}"
    users.add_account(workspace, name, role="admin", patient_level=True, user="owner")
    drafted(workspace, "pressure", ["ICD9CM:401.9"])
    client = live_service.client(name)
    session = ApiSession(client)
    session.decide(action="start", concept="worry", codes=["ICD9CM:300.00"])
    schema = schemathesis.openapi.from_dict(ok(client.get("/openapi.json")))
    headers, statuses = {"Authorization": client.headers["Authorization"]}, set()

    def fuzz(operation):
        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode), st.data())
        def call(case, data):
            real = REAL | {"session": [session.id], "step": [len(session.log())]}
            for part in ("path_parameters", "query", "body"):
                setattr(case, part, data.draw(partly_real(getattr(case, part), real)))
            response = case.call(base_url=live_service.url, headers=headers, timeout=120)
            statuses.add(response.status_code)
            case.validate_response(
                response, checks=[not_a_server_error, response_schema_conformance]
            )

        call()

    for result in schema.get_all_operations():
        operation = result.ok()
        takes_input = operation.body or operation.query or operation.path_parameters
        if takes_input or mode == GenerationMode.POSITIVE:
            fuzz(operation)
    assert {200, 404, 422} <= statuses
