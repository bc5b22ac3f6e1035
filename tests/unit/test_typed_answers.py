"""Whatever leaves the workspace has a type that says which of its numbers are counts."""

from types import NoneType
from typing import get_type_hints

import pytest
from fastapi import Response
from fastapi.routing import APIRoute, iter_route_contexts

from phenotype_lib.core.records import bare_numbers
from phenotype_lib.diagnostics.chart_review import ChartReviews
from phenotype_lib.library.entries import SharedEntryRecord
from phenotype_lib.library.provenance import Baseline
from phenotype_lib.models.card import Card
from phenotype_lib.runs.report_records import RunReport
from phenotype_lib.scoring.report import ApplyManifest
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.host import SessionHost
from phenotype_services.web.app import create_app
from phenotype_services.web.site import Site
from phenotype_services.web.small_cell_suppression import GatedRoute


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("typed"))
    return create_app(workspace, SessionHost(workspace), Site("http://127.0.0.1:1", public=False))


def answers(app):
    routes = (context.original_route for context in iter_route_contexts(app.routes))
    for route in (route for route in routes if isinstance(route, APIRoute)):
        shape = get_type_hints(route.endpoint, include_extras=True)["return"]
        if shape not in (Response, NoneType):
            yield route, shape


def test_every_route_is_gated_and_declares_its_counts(app):
    found = list(answers(app))
    assert len(found) > 40
    assert [route.name for route, _ in found if not isinstance(route, GatedRoute)] == []
    assert [route.name + place for route, shape in found for place in bare_numbers(shape)] == []


@pytest.mark.parametrize(
    "record", [RunReport, ApplyManifest, SharedEntryRecord, Card, Baseline, ChartReviews]
)
def test_a_record_that_is_published_or_reported_declares_its_counts(record):
    assert list(bare_numbers(record)) == []


def test_only_the_listed_routes_make_their_own_response(app):
    documented = {
        operation["operationId"]: next(iter(operation["responses"].values()))
        for methods in app.openapi()["paths"].values()
        for operation in methods.values()
    }
    schemas = {
        name: answer.get("content", {}).get("application/json", {}).get("schema", {})
        for name, answer in documented.items()
    }
    untyped = {name for name, schema in schemas.items() if not {"$ref", "anyOf"} & schema.keys()}
    assert untyped == {"change_password", "revoke_token", "predict_cohort", "metrics"}


def test_the_document_says_that_a_count_or_an_estimate_may_be_null(app):
    weight = app.openapi()["components"]["schemas"]["Weight"]["properties"]
    assert weight["patients"]["anyOf"] == [{"type": "integer"}, {"type": "null"}]
    assert weight["low"]["anyOf"] == [{"type": "number"}, {"type": "null"}]
