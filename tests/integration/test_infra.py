"""What can be checked of infra/ without a container engine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import validate

from phenotype_services.cli.main import phenoloop
from tests.support.clusters import TOOLS
from tests.support.servers import program

INFRA = Path(__file__).parents[2] / "infra"
KUBERNETES = "1.33"
VARIABLES = {
    "POSTGRES_PASSWORD": "a",
    "RAY_AUTH_TOKEN": "b",
    "PUBLIC_URL": "https://phenoloop.example",
    "DATA_FOLDER": "/srv/data",
    "TLS_FOLDER": "/srv/tls",
}


def compose(variables):
    command = [program("docker-compose", TOOLS), "-f", INFRA / "compose.yaml", "config"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run([*command, "--format=json"], env=environment, capture_output=True)


def assert_understood(words):
    """Phenoloop has the command and each of its options."""
    command = phenoloop.get_command(None, words[0])
    known = {name for parameter in command.params for name in parameter.opts}
    options = {word.partition("=")[0] for word in words if word.startswith("--")}
    assert words[0] == "launch" or options <= known


def test_compose_is_valid_and_runs_commands_that_exist():
    services = json.loads(compose(VARIABLES).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert [name for name, service in services.items() if "build" in service] == ["web"]
    for name in services.keys() - {"postgres"}:
        assert_understood(services[name]["command"])


@pytest.mark.parametrize("secret", ["POSTGRES_PASSWORD", "RAY_AUTH_TOKEN"])
def test_compose_has_no_default_secret(secret):
    refused = compose({name: value for name, value in VARIABLES.items() if name != secret})
    assert refused.returncode != 0
    assert secret.encode() in refused.stderr


def pod_specs(value):
    if isinstance(value, dict):
        if "containers" in value:
            yield value
        for item in value.values():
            yield from pod_specs(item)


def test_kubernetes_manifests_follow_the_schemas():
    folder = INFRA / "kubernetes"
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    resources = [each for name in files for each in yaml.safe_load_all((folder / name).read_text())]
    for resource in resources:
        assert resource["kind"] != "Secret"
        if resource["kind"] not in ("DaskCluster", "RayCluster"):
            validate(resource, KUBERNETES, strict=True)
    pods = [spec for resource in resources for spec in pod_specs(resource)]
    assert len(pods) == 5
    for spec in pods:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
        validate(pod, KUBERNETES, strict=True)
        for container in spec["containers"]:
            if "command" not in container:
                assert_understood(container["args"])


def test_issued_certificates_verify_against_their_authority(tmp_path):
    for name in ("first", "second"):
        issue = [INFRA / "issue-certificate", tmp_path / "ca", tmp_path / name, "DNS:ray"]
        subprocess.run(issue, check=True, capture_output=True)
    verify = [program("openssl"), "verify", "-verify_hostname", "ray", "-CAfile", "first/ca.crt"]
    assert subprocess.run([*verify, "second/tls.crt"], cwd=tmp_path).returncode == 0
