"""What can be checked of infra/kubernetes without a cluster."""

from pathlib import Path

import yaml
from kubernetes_validate import validate

from phenotype_services.cli.main import phenoloop

INFRA = Path(__file__).parents[3] / "infra"
KUBERNETES = "1.33"


def assert_understood(words):
    """Phenoloop has the command and each of its options."""
    command = phenoloop.get_command(None, words[0])
    known = {name for parameter in command.params for name in parameter.opts}
    options = {word.partition("=")[0] for word in words if word.startswith("--")}
    assert words[0] == "launch" or options <= known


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
        if resource["kind"] != "RayCluster":
            validate(resource, KUBERNETES, strict=True)
    pods = [spec for resource in resources for spec in pod_specs(resource)]
    assert len(pods) == 5
    for spec in pods:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
        validate(pod, KUBERNETES, strict=True)
        for container in spec["containers"]:
            if "command" not in container:
                assert_understood(container["args"])
