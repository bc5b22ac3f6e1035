"""Cron expressions, read by the code that Prefect's scheduler reads them with."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import available_timezones

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.runs.timetable import timestamp

_FIELDS = 5  # Prefect takes a sixth for seconds, which other schedulers write first


def first_due(cron: str, timezone: str) -> str:
    """For a new schedule, which is checked."""
    if timezone not in available_timezones():
        raise PhenoloopError(
            f"{timezone!r} is not a time zone. Write it as in Europe/Paris, America/Chicago or UTC."
        )
    if len(cron.split()) != _FIELDS and not cron.startswith("@"):
        raise _not_cron(cron)
    return next_due(cron, timezone, after=datetime.now(UTC))


def next_due(cron: str, timezone: str, *, after: datetime) -> str:
    from prefect.server.schemas.schedules import CronSchedule

    try:
        schedule = CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise _not_cron(cron) from None
    dates = schedule.get_dates(n=1, start=after.replace(microsecond=0) + timedelta(seconds=1))
    try:
        with ThreadPoolExecutor(1) as pool:  # this thread may have an event loop already
            (due,) = pool.submit(asyncio.run, dates).result()
    except ValueError:
        raise PhenoloopError(f"{cron!r} names a day that never comes.") from None
    return timestamp(due)


def _not_cron(cron: str) -> PhenoloopError:
    return PhenoloopError(
        f"{cron!r} is not a cron expression. Give five fields, minute, hour, day, month and "
        "weekday, in quotes: '30 2 * * *' is 02:30 every day."
    )
