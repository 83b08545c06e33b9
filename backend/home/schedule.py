"""When a plan's readings are due, and the hours in which a missed one is followed up."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

HOURS = {1: (10,), 2: (9, 17), 3: (9, 13, 17)}  # By readings a day, on the patient's clock
EARLY_BY_AT_MOST = timedelta(hours=2)  # A reading this long before its hour counts for it.
MISSED_AFTER = timedelta(hours=2)  # From the reminder
MORNING, EVENING = time(8), time(20)


def next_reading(last: datetime, times_a_day: int, zone: tzinfo) -> datetime:
    """When the reading after one at `last` is due. `zone` is the patient's."""
    after = (last + EARLY_BY_AT_MOST).astimezone(zone)
    days = (after.date(), after.date() + timedelta(days=1))
    hours = (datetime.combine(day, time(hour), zone) for day in days for hour in HOURS[times_a_day])
    return next(at for at in hours if at > after).astimezone(UTC)


def in_daytime(moment: datetime, zone: tzinfo) -> datetime:
    """The moment itself or, at night, the next morning."""
    local = moment.astimezone(zone)
    if MORNING <= local.time() < EVENING:
        return moment
    day = local.date() + timedelta(days=local.time() >= EVENING)
    return datetime.combine(day, MORNING, zone).astimezone(UTC)


def after_daytime(span: timedelta, start: datetime, zone: tzinfo) -> datetime:
    """When `span` of the day's hours will have passed. Nights do not count."""
    start = in_daytime(start, zone)
    evening = datetime.combine(start.astimezone(zone).date(), EVENING, zone).astimezone(UTC)
    if start + span < evening:
        return start + span
    return after_daytime(span - (evening - start), evening, zone)


def is_daytime(moment: datetime, zone: tzinfo) -> bool:
    return in_daytime(moment, zone) == moment


def end_of_day(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day + timedelta(days=1), time(), zone).astimezone(UTC)
