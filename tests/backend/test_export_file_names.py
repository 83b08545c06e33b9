import io
import zipfile
from datetime import datetime


def test_an_exports_files_are_dated_by_the_calendar_of_the_patients_facility(world):
    world.clock.move_to(datetime(2099, 4, 20, 23, tzinfo=world.home.zone))  # The 21st in UTC
    attachment = world.triage.attach(world.episode).json()
    exported = world.admin.download(f"/api/v1/patients/{world.episode.patient_id}/export.zip")

    names = zipfile.ZipFile(io.BytesIO(exported)).namelist()
    folders = [name.split("/")[1] for name in names if name.startswith("attachments/")]
    assert folders == [f"2099-04-20_{attachment['id']}"]
