import pytest

from backend.patients import changes
from backend.ward import notes
from tests.backend.write_guard import WriteOutsideChanging


def test_a_service_that_writes_a_clinical_record_outside_changing_fails_its_test(
    world, writes_outside_changing, monkeypatch
):
    path = f"episodes/{world.episode.pk}/notes/"
    world.triage.post(path, text="Within a change")
    monkeypatch.setattr(notes, "changing", lambda episode, _actor: changes.holding(episode))
    with pytest.raises(WriteOutsideChanging, match="note_write wrote patients_note"):
        world.triage.post(path, text="Under the lock, and never settled")
    writes_outside_changing.clear()
