"""infra/Dockerfile's steps, run as plain processes on a machine of tests/support/network.py.

There is no base image and no package index. In their place stands a new Python environment with
links to the installed copies of what Phenoloop requires, and nothing else of ours.
"""

import json
import re
import shlex
import shutil
import subprocess
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
DOCKERFILE = ROOT / "infra" / "Dockerfile"
PYTHON = "/opt/python"
PATH = f"{PYTHON}/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin"
NO_INDEX = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # to pip, 0 is "no isolation"
SCRIPT = """#!{python}/bin/python
import sys, {module}
if __name__ == "__main__":
    sys.exit({module}.{function}())
"""


def _required(requirements, found):
    """The installed distributions that pip would choose for these, by name and extra."""
    for requirement in requirements:
        for extra in ("", *requirement.extras):
            installed = distribution(requirement.name)
            if (key := (installed.name, extra)) not in found:
                found[key] = installed
                needs = map(Requirement, installed.requires or ())
                wanted = [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
                _required(wanted, found)
    return found


def _lend(requirements, folder):
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for installed in _required(map(Requirement, requirements), {}).values():
        files = [file for file in installed.files or () if file.parts[0] != "__pycache__"]
        for top in {file.parts[0] for file in files} - {".."}:
            if not (packages / top).is_symlink():
                (packages / top).symlink_to(installed.locate_file(top))
        for script in installed.entry_points.select(group="console_scripts"):
            text = SCRIPT.format(python=PYTHON, module=script.module, function=script.attr)
            (path := folder / "bin" / script.name).write_text(text)
            path.chmod(0o755)


def _requirements():
    """Those of the package with the Dockerfile's extras, and of its build."""
    written = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = re.search(r"/source\[(.*?)]", DOCKERFILE.read_text())[1].split(",")
    optional = [r for extra in extras for r in written["project"]["optional-dependencies"][extra]]
    return [
        "pip",
        *written["build-system"]["requires"],
        *written["project"]["dependencies"],
        *optional,
    ]


class Image:
    def __init__(self, network):
        self.network, self.entrypoint = network, []
        self.built = built = network.machine("image", environment={"PATH": PATH} | NO_INDEX)
        (programs := built.root / "programs").mkdir()
        built.mounts["/usr/local/bin"] = programs
        venv.create(python := built.root / PYTHON.lstrip("/"))
        _lend(_requirements(), python)
        for line in DOCKERFILE.read_text().replace("\\\n", "").splitlines():
            if line and not line.startswith("#"):
                self._follow(*line.split(" ", 1))
        for name in NO_INDEX:
            del built.environment[name]

    def _follow(self, instruction, rest):
        built = self.built
        match instruction:
            case "RUN":
                built.run("sh", "-c", rest)
            case "COPY":
                self._copy(*rest.split())
            case "ENV":
                built.environment.update(pair.split("=", 1) for pair in shlex.split(rest))
            case "USER":
                built.user = int(rest)
            case "WORKDIR":
                built.directory = rest
            case "ENTRYPOINT":
                self.entrypoint = json.loads(rest)
            case _:
                assert instruction in ("FROM", "CMD"), f"{instruction} is not followed here"

    def _copy(self, *paths):
        *sources, target = paths
        folder = self.built.mounts.get(target.rstrip("/"), self.built.root / target.lstrip("/"))
        folder.mkdir(parents=True, exist_ok=True)
        admitted = DOCKERFILE.with_suffix(".dockerignore").read_text().split()
        for source in sources:
            assert f"!{source}" in admitted
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, folder, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / source, folder)

    def container(self, name, *, address=None, mounts=(), environment=()):
        """A machine with its own copy of the image."""
        built = self.built
        machine = self.network.machine(
            name,
            address=address,
            mounts=built.mounts | dict(mounts),
            environment={"HOME": built.directory} | built.environment | dict(environment),
        )
        machine.user, machine.directory = built.user, built.directory
        subprocess.run(
            ["cp", "--archive", "--link", "--force", "-T", built.root, machine.root], check=True
        )
        return machine
