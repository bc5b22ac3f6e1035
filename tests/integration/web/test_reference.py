"""The API reference is whole, and true: each example is run as it is printed."""

import copy
import functools
import json
import os
import re
import subprocess

import polars as pl
import pytest
from jsonschema import Draft202012Validator

from phenotype_lib.accounts import users
from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, canonical
from phenotype_lib.workspace import Workspace
from phenotype_services.web.reference import meanings
from tests.support.servers import program
from tests.support.service import demo_library, ok, serving

OPEN_RECORDS = {"AuditDetail"}


@pytest.fixture(scope="module")
def service(tmp_path_factory, ray_runtime):
    folder = tmp_path_factory.mktemp("reference")
    workspace = Workspace(folder / "workspace")
    demo_library(workspace, folder / "demo", patients=1500)
    users.add_account(workspace, "adam", role="admin", patient_level=True, user="owner")
    users.add_account(workspace, "anna", role="approver", user="owner")
    with serving(workspace, actors=True) as started:
        yield started


@pytest.fixture(scope="module")
def document(service):
    return ok(service.client("anna").get("/openapi.json"))


@pytest.fixture(scope="module")
def operations(document):
    listed = [each for methods in document["paths"].values() for each in methods.values()]
    by_name = {each["operationId"]: each for each in listed}
    assert len(by_name) == len(listed)
    return by_name


def success(operation):
    [(status, answer)] = [each for each in operation["responses"].items() if each[0][0] == "2"]
    return int(status), answer.get("content", {}).get("application/json", {}).get("schema")


def test_each_field_and_parameter_has_a_meaning(document, operations):
    schemas = document["components"]["schemas"]
    fields = {
        f"{record}.{name}": field
        for record, schema in schemas.items()
        for name, field in schema.get("properties", {}).items()
    }
    for route, operation in operations.items():
        fields |= {f"{route}.{each['name']}": each for each in operation.get("parameters", ())}
    assert [name for name, field in fields.items() if not field.get("description")] == []
    assert fields["CohortSummary.unknown_patients"]["description"].startswith("Those of the user")
    assert fields["ReviewerView.chart"]["description"].startswith("Null where nothing is left")


def test_no_meaning_outlives_its_record_or_route(service, operations):
    named = {record.__name__ for record in meanings.records(service.app)}
    assert meanings.listed().keys() - named - operations.keys() == {"any"}


def test_each_json_answer_is_a_record_with_fields(document, operations):
    for name, operation in operations.items():
        if (schema := success(operation)[1]) is not None:
            for option in schema.get("anyOf", [schema]):
                record = option.get("$ref", "").rpartition("/")[2]
                assert document["components"]["schemas"].get(record, {}).get("properties"), name


def test_each_code_system_is_listed_with_a_code(document):
    listed = re.findall(r"^- `(\w+):(\S+)`", document["info"]["description"], re.M)
    assert {system for system, _ in listed} == {*SYSTEMS, WHO_ICD10}
    assert all(canonical(system, code) == f"{system}:{code}" for system, code in listed)


def test_each_route_has_an_example(operations):
    assert [name for name, each in operations.items() if "x-example" not in each] == []


def holds(whole, part):
    """Whether it has those keys, and those items in its lists. An empty list must be empty."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    if part and isinstance(part, list) and isinstance(whole, list):
        return all(any(holds(item, wanted) for item in whole) for wanted in part)
    return whole == part


def closed(components):
    """So that an answer's key which the reference lacks is a fault."""
    components = copy.deepcopy(components)
    for name in components["schemas"].keys() - OPEN_RECORDS:
        components["schemas"][name].setdefault("additionalProperties", False)
    return components


def test_the_examples_answer_what_the_reference_says(service, document, operations, tmp_path):
    program("curl")
    browser, components = service.browser("adam"), closed(document["components"])
    variables = {
        "PATH": os.environ["PATH"],
        "URL": service.url,
        "TOKEN": service.token("adam"),
        "APPROVER": service.token("anna"),
        "COOKIE": "; ".join(map("=".join, browser.cookies.items())),
        "CSRF": browser.headers["X-CSRF-Token"],
    }
    shown = [each for each in operations.values() if "x-example" in each]
    faults = []
    for operation in sorted(shown, key=lambda each: each["x-example"]["number"]):
        example, (status, schema) = operation["x-example"], success(operation)
        command = ["sh", "-uc", example["command"] + " -w '%{stderr}%{http_code}'"]
        done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
        name = operation["operationId"]
        if done.stderr != str(status):
            faults.append(f"{name}: {done.stderr} {done.stdout}")
        elif schema:
            answer = json.loads(done.stdout)
            validator = Draft202012Validator(schema | {"components": components})
            faults += [f"{name}: {each.message[:300]}" for each in validator.iter_errors(answer)]
            if not (example["answer"] and holds(answer, example["answer"])):
                faults.append(f"{name} answers {done.stdout[:1000]}")
            for variable, keys in example["keep"].items():
                variables[variable] = str(functools.reduce(dict.get, keys.split("."), answer))
        elif (example["answer"] or "") not in done.stdout:
            faults.append(f"{name} answers {done.stdout[:1000]}")
    assert not faults, "\n".join(faults)
    assert "probability" in pl.read_parquet(tmp_path / "predictions.parquet").columns
