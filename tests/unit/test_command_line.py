import json

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ingest nowhere.csv --name x --json", "nowhere.csv"),
        ("--json ingest nowhere.csv --name x", "nowhere.csv"),
        ("library show --json", "Missing argument"),
        ("library show nothing --json", "nothing"),
    ],
)
def test_every_failure_is_one_object_under_json(cli, line, cause):
    result = cli.run(line)
    assert result.exit_code != 0
    assert cause in json.loads(result.stdout)["error"]
    assert cli.run(line.replace("--json", "")).stdout == ""
