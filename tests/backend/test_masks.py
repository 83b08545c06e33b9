"""What a radiologist's strokes drew is stored, so that no later brush changes a signed report."""

import io

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from backend.operations.damage import all_lost_files
from backend.operations.trash import empty_trash
from backend.operations.upgrading import store_masks_after_upgrade
from backend.scans.images import slices_of
from backend.scans.models import Correction
from inference.image.labels import Side
from inference.writing.slice_archive import save_slices
from tests.backend.test_damage import lose
from tests.backend.test_reading import DAB, correct, voxels
from tests.inference.test_corrections import IN_LEFT_LUNG, without

LEFT_FLUID = {"slice": 55, "lesion": 4, "radius_mm": 9, "points_xy": [IN_LEFT_LUNG]}


def stored_masks(scan):
    folder = f"jobs/{scan.analysis.pk}"
    return {f"{folder}/{name}" for name in default_storage.listdir(folder)[1] if "masks" in name}


def with_no_left_lung_on_a_slice(scan):
    slices = slices_of(scan, None)
    slices[55] = without(slices[55], Side.LEFT)
    save_slices(slices, archive := io.BytesIO())
    name = f"jobs/{scan.analysis.pk}/1.zip"
    scan.analysis.update(archive=default_storage.save(name, ContentFile(archive.getvalue())))
    return scan


def fluid_sides(world, scan, query=""):
    return set(np.unique(voxels(world, scan, 55, f"fluid=true&{query}")[1] >> 8)) - {0}


def test_marks_signed_before_masks_were_stored_stay_as_they_were_until_an_amendment(
    world, settings
):
    scan = with_no_left_lung_on_a_slice(world.analysed())
    correct(world, scan, [LEFT_FLUID])
    world.sign(scan, correction=1)
    Correction.objects.update(masks="")

    put_back = lose(scan.analysis.archive, settings)
    store_masks_after_upgrade()
    put_back()
    assert world.triage.api.get(f"/api/v1/scans/{scan.pk}/slices/55/voxels").status_code == 410
    store_masks_after_upgrade()
    assert fluid_sides(world, scan) == {Side.RIGHT}

    fluid_ml = correct(world, scan, [LEFT_FLUID, DAB], replaces=1).json()["result"]["effusion_ml"]
    assert fluid_ml["left"] > fluid_ml["right"] == 0
    assert fluid_sides(world, scan, "draft=true") == {Side.LEFT}
    world.sign(scan, correction=2, amends=1, amendment_reason="The side")
    first = scan.reports.get(version=1)
    assert slices_of(scan, first.correction, [55])[0].fluid.max() == Side.RIGHT


def test_only_signed_and_latest_masks_are_kept_and_they_are_erased_with_the_patient(world):
    scan = world.analysed()
    for version in range(4):
        correct(world, scan, [DAB | {"slice": 50 + version}], replaces=version)
        if version == 1:
            world.sign(scan, correction=2)
    empty_trash()
    kept = Correction.objects.filter(version__in=(2, 4)).values_list("masks", flat=True)
    assert (stored_masks(scan), all_lost_files()) == (set(kept), [])

    names = set(kept)
    world.close()
    world.admin.post(f"patients/{world.episode.patient_id}/erase/", record_number="R-100")
    empty_trash()
    assert not any(map(default_storage.exists, names))


def test_lost_masks_are_noticed_and_stop_a_signature_until_they_are_painted_again(world, settings):
    scan = world.analysed()
    correct(world, scan, [DAB])
    lose(masks := Correction.objects.get().masks, settings)
    assert all_lost_files() == [masks.name]
    assert world.triage.api.get(f"/api/v1/scans/{scan.pk}/slices/55/voxels").status_code == 410
    refused = world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="peak", correction=1)
    assert refused.status_code == 409
    world.radiologist.post(f"scans/{scan.pk}/correct/", replaces=1, strokes=[DAB], must_change=True)
    world.sign(scan, correction=2)
    assert all_lost_files() == []


def test_strokes_that_must_change_something_are_refused_when_they_do_not(world):
    scan, in_the_air = world.analysed(), DAB | {"radius_mm": 2, "points_xy": [[3, 3]]}

    def answer(replaces, *strokes):
        sent = {"replaces": replaces, "strokes": strokes, "must_change": True}
        return world.radiologist.attempt(f"scans/{scan.pk}/correct/", **sent)

    assert "changed nothing" in answer(0, in_the_air).text
    assert answer(0, DAB).status_code == 200
    assert answer(1, DAB, DAB).status_code == 400
    assert answer(0, DAB).status_code == 409
    assert Correction.objects.count() == 1
