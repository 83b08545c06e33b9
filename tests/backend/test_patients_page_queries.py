import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

pytestmark = pytest.mark.any_database


def queries_for_page(reader):
    reader.page("/my/")  # The first visit also writes to the audit trail and the session.
    with CaptureQueriesContext(connection) as queries:
        assert reader.browser.get("/my/").status_code == 200
    return sum("SAVEPOINT" not in query["sql"] for query in queries)


def test_the_patients_page_takes_few_queries_and_no_more_for_more_carers(world):
    patient = world.slip()
    world.sign(world.analysed())
    world.admit()
    on_the_ward = queries_for_page(patient)

    world.discharge(by=world.team)
    patient.post("home-readings/new/", spo2=93)
    patient.post("messages/new/", text="Hello")
    world.slip(carer_name="Fictional Carer")
    at_home = queries_for_page(patient)
    world.slip(carer_name="Another Fictional Carer")
    assert queries_for_page(patient) == at_home
    assert on_the_ward <= 21
    assert at_home <= 25
