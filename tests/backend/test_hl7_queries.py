"""What each kind of message costs the database before it reaches the chart's own services."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backend.exchange.models import Hl7Message
from tests.backend.hl7 import Feed
from tests.hl7_messages import adt, pid


def statements_of(feed, message):
    """With savepoints, each of which is a round trip. PostgreSQL's locks are left out."""
    with CaptureQueriesContext(connection) as queries:
        assert feed.answer(message) == ("AA", "")
    return [query["sql"] for query in queries if "advisory" not in query["sql"]]


@pytest.mark.parametrize(
    ("message", "most"),
    [(adt("A08", pid()), 13), (adt("A08", pid("R-999"), unit="MATERNITY"), 9)],
    ids=["changes nothing", "of another unit"],
)
def test_a_message_that_changes_no_chart_takes_few_statements(world, message, most):
    statements = statements_of(Feed(world, units="ED"), message)
    assert len(statements) <= most, "\n".join(statements)
    assert not Hl7Message.waiting().exists()


def test_a_repeat_is_acknowledged_without_reading_any_chart(world):
    feed, message = Feed(world), adt("A08", pid())
    feed.send(message)
    assert not any("patients_" in statement for statement in statements_of(feed, message))
    assert Hl7Message.objects.count() == 1
