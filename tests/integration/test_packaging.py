import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("phenotype_lib", "flows/phenotype_flows", "services/phenotype_services")


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {
        str(file.relative_to(package.parent))
        for package in map(ROOT.joinpath, PACKAGES)
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
