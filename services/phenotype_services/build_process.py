"""The process in which the service builds one cohort. It takes the workspace and the build's id."""

import os
import signal
import sys
from contextlib import suppress

NICENESS = 5


def main(root: str, build_id: str) -> None:
    os.nice(NICENESS)  # before Polars starts its threads, so that they give way to curators too
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # lets it remove what it has written
    from phenotype_flows.executor import open_executor
    from phenotype_lib.authoring.builds import fail_build, run_build
    from phenotype_lib.workspace import Workspace

    workspace = Workspace(root)
    try:
        with open_executor(workspace) as executor:
            run_build(workspace, build_id, executor)
    except Exception as error:
        fail_build(workspace, build_id, error)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
