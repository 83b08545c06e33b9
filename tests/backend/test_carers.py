import json
import re

from backend.home.passes import MOST_CARERS


def test_the_phone_of_a_carer_who_no_longer_follows_gets_only_their_own_advice(world):
    def standing(reader):
        kit = re.search(r'id="kit"[^>]*>(.*?)</script>', reader.page("/offline/"))[1]
        return json.loads(kit)["standing"]

    patient, carer = world.slip(), world.slip(carer_name="Fictional Carer")
    world.close()
    world.reopen()
    patient.post("home-readings/new/", spo2=85)
    assert (standing(patient), standing(carer)) == ({"spo2": "emergency"}, {})
    carer.post("home-readings/new/", pulse=120)
    assert standing(carer) == {"pulse": "seek_help"}


def test_the_limit_on_carers_is_the_same_when_the_patient_has_no_slip(world):
    path = f"episodes/{world.episode.pk}/slip/"
    for number in range(MOST_CARERS):
        world.triage.post(path, carer_name=f"Fictional Carer {number}")
    assert "too many carers" in world.triage.attempt(path, carer_name="One more").text
