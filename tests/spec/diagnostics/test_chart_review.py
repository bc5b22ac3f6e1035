"""Of 300 patients, the 200 with a number that 3 does not divide have depression."""

import stat

import polars as pl
import pytest
from scipy.stats import binomtest

from phenotype_lib import library
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.chart_review import published
from phenotype_lib.workspace import audit
from tests.support.events import make_dataset
from tests.support.library import released

EVENTS = pl.DataFrame(
    {
        "patient_id": [f"{n:05}" for n in range(300)],
        "code": ["ICD9CM:311" if n % 3 else "ICD9CM:401.9" for n in range(300)],
    }
)


@pytest.fixture(autouse=True)
def ward(workspace):
    make_dataset(workspace, EVENTS, shards=2)
    released(workspace, "depression", ["ICD9CM:311"])


@pytest.fixture
def draw(cli, tmp_path):
    def drawn(options=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        cli.json(f"library chart-review depression {options} --out", path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        return pl.read_csv(path, infer_schema=False)

    return drawn


@pytest.fixture
def filled(tmp_path):
    def write(sheet, verdicts, **options):
        path = tmp_path / "verdicts.csv"
        sheet.with_columns(verdict=pl.Series(verdicts, dtype=pl.String)).write_csv(path, **options)
        return path

    return write


def test_a_seed_draws_the_same_patients_whatever_the_shards(workspace, draw):
    ids = draw("--size 40 --seed 1")["patient_id"].to_list()
    assert len(set(ids)) == 40 and all(int(each) % 3 for each in ids)
    assert len(set(ids) & set(draw("--size 40 --seed 2")["patient_id"])) < 20
    make_dataset(workspace, EVENTS.reverse(), name="other", shards=3)
    assert draw("--size 60 --seed 1 --dataset other")["patient_id"].to_list()[:40] == ids
    assert draw("--size 999 --dataset other").height == 200
    entry = library.get(workspace, "depression")
    stored = str([library.attachments(workspace, entry), audit.entries(workspace)])
    assert "draw charts" in stored and not any(f"'{each}'" in stored for each in ids)


def test_the_ppv_is_attached_with_wilsons_interval(cli, workspace, draw, filled):
    # As a spreadsheet returns it: sorted, with semicolons, and the ids' zeros gone.
    sheet = draw().sort("patient_id").cast({"patient_id": pl.Int64})
    verdicts = ["Yes"] * 30 + [" y"] * 10 + ["NO"] * 5 + ["unsure"] * 2 + [None] * 3
    path = filled(sheet, verdicts, separator=";")
    review = cli.json("library chart-review depression@1 --verdicts", path)
    assert (review["ppv"], review["judged_patients"], review["unread_patients"]) == (40 / 45, 45, 3)
    assert review["interval"] == pytest.approx(binomtest(40, 45).proportion_ci(method="wilson"))
    cli.json("library chart-review depression --verdicts", filled(sheet, ["yes"] * 50))
    assert [each["ppv"] for each in cli.json("library chart-review depression")["reviews"]] == [1]
    released(workspace, "depression", ["ICD9CM:311", "ICD9CM:401.9"])
    assert cli.json("library chart-review depression")["reviews"] == []
    assert "no sample of depression@2" in cli.error(
        "library chart-review depression --verdicts", path
    )


def test_a_published_ppv_is_the_same_for_every_small_count_of_errors(cli, workspace, draw, filled):
    sheet, shown = draw("--size 100"), []
    for errors in (1, 10, 23):
        path = filled(sheet, ["no"] * errors + ["yes"] * (100 - errors))
        cli.json("library chart-review depression --verdicts", path)
        shown += published(workspace, library.get(workspace, "depression"), Gate())["reviews"]
    assert shown[0] == shown[1]
    assert (shown[0]["ppv"], shown[0]["interval"], shown[0]["ppv_at_least"]) == (None, None, 0.89)
    assert (shown[2]["ppv"], shown[2]["interval"]) == (0.8, [0.66, 0.94])  # 75:24 to 84:11


@pytest.mark.parametrize(
    ("change", "verdicts", "cause"),
    [
        (lambda sheet: sheet, ["yes", "perhaps", "no"], "unknown verdict in row 3"),
        (lambda sheet: sheet, [None] * 3, "no verdict yet"),
        (lambda sheet: sheet[[0, 1, 0]], ["yes"] * 3, "repeated chart in row 4"),
        (lambda sheet: sheet.with_columns(pl.col("chart") + "0"), ["yes"] * 3, "not of its sample"),
        (lambda sheet: sheet.drop("chart"), ["yes"] * 3, "no 'chart' column"),
    ],
)
def test_a_faulty_file_attaches_nothing(cli, draw, filled, change, verdicts, cause):
    path = filled(change(draw("--size 3")), verdicts)
    assert cause in cli.error("library chart-review depression --verdicts", path)
    assert cli.json("library chart-review depression")["reviews"] == []
    assert "may hold verdicts" in cli.error("library chart-review depression --out", path)
