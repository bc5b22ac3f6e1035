"""A generated cohort with constant hazards, so that its risks have a closed form."""

import datetime

import numpy as np
import polars as pl

from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import released

STROKE = {"codes": ["x:stroke"], "days": [1, None], "type": "time_to_event", "horizon": 365}
SPEC = {"index": {"first": ["x:visit"]}, "prior_observation": 0, "outcome": STROKE}


def hazards(smokes, frail):
    """Of stroke and of death, in a year."""
    return 0.3 * 2.5**smokes, 0.2 * 4**frail


def stroke_cohort(workspace, patients=3000, deaths=None):
    """The cohort `psych`, the concepts `smokes` and `frail`, and the events. Patients enter over
    two years, at whose end the data stops; those of the last half year have `x:new`."""
    random = np.random.default_rng(0)
    smokes, frail = random.random((2, patients)) < 0.4
    index = random.integers(1, 730, patients)
    stroke, death = index + np.ceil(random.exponential(365 / np.array(hazards(smokes, frail))))
    if deaths is not None:
        death[np.flatnonzero(death < 365)[deaths:]] = death[death >= 365] = np.inf
    start = datetime.date(2020, 1, 1)

    def dated(rows, days):
        rows = np.flatnonzero(rows & (days <= 730))
        dates = [str(start + datetime.timedelta(int(day))) for day in days[rows]]
        return pl.DataFrame({"patient_id": [f"p{n}" for n in rows], "date": dates})

    codes = {"visit": (index > 0, index), "stroke": (stroke <= death, stroke)}
    codes |= {"smokes": (smokes, index - 1), "frail": (frail, index - 1)}
    codes["new"] = (index > 550, index - 1)
    events = pl.concat(dated(*v).with_columns(code=pl.lit(f"x:{k}")) for k, v in codes.items())
    people = dated(index > 0, death).rename({"date": "death_date"})
    make_dataset(workspace, events, patients=people, data_end="2021-12-31", shards=2)
    for name in ("smokes", "frail"):
        released(workspace, name, [f"x:{name}"])
    return make_cohort(workspace, **SPEC), events
