"""The private settings hold in a new process, whichever module it imports first."""

import os
import subprocess
import sys

import pytest


def printed_by(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


@pytest.mark.parametrize("package", ["phenotype_lib", "phenotype_flows", "phenotype_services"])
def test_each_package_switches_usage_reports_off(package):
    program = f"import {package}, os; print(os.environ['RAY_USAGE_STATS_ENABLED'])"
    assert printed_by(program, RAY_USAGE_STATS_ENABLED="1") == "0"


def test_a_stray_call_starts_no_ray():
    program = """
import ray, sys
import phenotype_services.sessions.runtime
ray.init = lambda: sys.exit("Ray would have started without the private settings")
try:
    ray.put(1)
except ray.exceptions.RaySystemError:
    print("refused")
"""
    assert printed_by(program) == "refused"
