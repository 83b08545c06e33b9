"""Thin slices, drafts, annotations, and what the patient is told of the course."""

from dataclasses import replace
from datetime import timedelta

import cv2
import numpy as np
import pytest

from backend.operations.trash import drop_orphaned_copies
from backend.patients.changes import changing
from backend.reports.key_pictures import RULER_COLOUR, WHITE, KeyPicture
from backend.reports.models import DraftReport
from backend.scans.models import Scan
from inference import Stage
from inference.image.slices import Plane
from tests.backend.test_damage import lose
from tests.backend.test_reading import DAB, correct, pdf, upright, voxels
from tests.scans import as_nifti, phantom

DISTANCE = {"plane": "axial", "index": 50, "ends_mm": [[100, 100], [130, 140]]}
REGION = {"plane": "axial", "index": 50, "centre_mm": [150, 160], "radius_mm": 10}


@pytest.mark.any_database
def test_thin_slices_are_the_scans_own_and_upright_even_if_its_header_was_not(world, settings):
    thick = phantom(Stage.PEAK).volume
    hu = np.repeat(thick.hu, 2, 2)[..., :-1]
    hu[..., ::2] += 7
    stated = thick.lps_from_ijk @ np.diag([1, 1, 0.5, 1])
    scan = world.worked(
        world.upload(as_nifti(replace(thick, hu=hu[:, ::-1], lps_from_ijk=stated)).to_bytes())
    )
    world.triage.post(f"scans/{scan.pk}/confirm/")
    true_zyx = thick.upright(hu)
    for plane in Plane:
        shown = voxels(world, scan, 101, f"plane={plane}&thin=true")[0]
        np.testing.assert_array_equal(shown[plane != Plane.AXIAL :], upright(true_zyx, plane, 101))
    assert voxels(world, scan, 101, "thin=true")[1].tolist() == voxels(world, scan, 50)[1].tolist()

    assert list(settings.SCRATCH_DIR.glob(f"jobs_{scan.analysis.pk}_thin*"))
    world.close()
    world.admin.post(f"patients/{world.episode.patient_id}/erase/", record_number="R-100")
    drop_orphaned_copies()
    assert not list(settings.SCRATCH_DIR.glob(f"jobs_{scan.analysis.pk}*"))


def test_every_plane_follows_each_correction_and_lists_never_read_the_strokes(
    world, django_assert_max_num_queries
):
    scan = world.analysed()
    for version, lesion in enumerate((2, 1)):
        correct(world, scan, [DAB | {"lesion": lesion}], replaces=version)
        labels = voxels(world, scan, 140, "plane=coronal")[1][::-1]
        assert labels[55].tolist() == voxels(world, scan, 55)[1][140].tolist()
        assert labels[55, 85] >> 2 & 3 == lesion
    with django_assert_max_num_queries(200) as queries:
        for url in ("/worklist/", "/reading/", world.episode.get_absolute_url()):
            world.radiologist.page(url)
    assert not [query for query in queries if '"strokes"' in query["sql"]]


def test_a_draft_is_its_authors_alone_and_a_save_that_signing_overtook_is_dropped(world):
    scan, colleague = world.analysed(), world.hire("second", "radiologist", world.home)
    save = {"amends": 0, "typed": {"findings": "Half a thought", "release": False}}
    world.radiologist.post(f"scans/{scan.pk}/draft-report/", **save)
    assert "Half a thought" in world.radiologist.page(scan.get_absolute_url())
    assert "Half a thought" not in colleague.page(scan.get_absolute_url())
    for typed in ({"nonsense": "1"}, {"findings": "\0"}, {"findings": ["a"]}, ["findings"]):
        path = f"scans/{scan.pk}/draft-report/"
        assert world.radiologist.attempt(path, amends=0, typed=typed).status_code == 400
    world.sign(scan)
    world.radiologist.post(f"scans/{scan.pk}/draft-report/", **save)
    assert not DraftReport.objects.exists()


def test_distances_and_the_key_image_are_signed_printed_and_kept_by_an_amendment(world):
    scan = world.analysed()
    for wrong in ({"key_image": {"index": 96}}, {"distances": [DISTANCE | {"ends_mm": [[1, 2]]}]}):
        refused = world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="peak", **wrong)
        assert list(refused.json()) == list(wrong)
    world.sign(scan, distances=[DISTANCE], key_image={"index": 50, "window": [40, 400]})
    report = world.sign(scan, amends=1, amendment_reason="Words")
    blue, green, red = key_picture(world, report)[213, 204]  # Midway
    assert min(red, green) > blue + 100
    words = pdf(world.triage, f"reports/{report['id']}.pdf")[1]
    assert "50 mm (Axial, slice 51)" in words
    assert "Key image" in words


def key_picture(world, report):
    content = world.triage.download(f"/api/v1/reports/{report['id']}/key-image.jpg")
    return cv2.imdecode(np.frombuffer(content, "u1"), 1).astype(int)


def test_a_key_image_keeps_its_zoom_and_draws_both_axes_and_regions_in_their_places(world):
    both = DISTANCE | {"across_mm": [[123, 114], [107, 126]]}
    key = {"index": 50, "zoom": 4, "centre": [0.375, 0.375], "overlay": False}  # 90 to 180 mm
    scan = world.analysed()
    report = world.sign(scan, distances=[both], regions=[REGION], key_image=key)
    picture, px_per_mm = key_picture(world, report), 640 / 90
    for x_mm, y_mm in ((106, 108), (121, 115.5), (150, 170)):
        blue, green, red = picture[round((y_mm - 90) * px_per_mm), round((x_mm - 90) * px_per_mm)]
        assert min(red, green) > blue + 100
    assert "50 × 20 mm (Axial, slice 51)" in pdf(world.triage, f"reports/{report['id']}.pdf")[1]  # noqa: RUF001

    bare = world.sign(scan, amends=1, amendment_reason="Bare", distances=[], regions=[])
    part = ((voxels(world, scan, 50)[0][72:144, 72:144] + 1350) * 255 / 1500).clip(0, 255)
    picture = key_picture(world, bare)[..., 0]
    shrunk = cv2.resize(picture.astype("f4"), (72, 72), interpolation=cv2.INTER_AREA)
    assert np.median(abs(shrunk - part)) < 3
    assert np.ptp(picture[8:24, 540:632]) > 200  # The slice's number, in white on black


def test_words_on_a_key_image_keep_clear_of_each_other_and_of_its_side_letters():
    def ink(*ends):
        picture = KeyPicture(np.full((64, 64, 3), 128, np.uint8), (10, 10), 1, [0.5, 0.5])
        picture.sides("R", "L")
        for end in ends:
            picture.lines([[end, end]], "88 mm")
        picture.as_jpeg()
        return [(picture.pixels == colour).all(axis=2).sum() for colour in (WHITE, RULER_COLOUR)]

    (letters, _), (_, one) = ink(), ink([2, 320])
    beside_three, three = ink([2, 320], [4, 324], [6, 328])
    assert letters == beside_three > 0
    assert three > 2.8 * one


def test_a_regions_density_is_the_servers_own_and_an_amendment_keeps_it_without_the_slices(
    world, settings
):
    scan = world.analysed()
    for wrong in ({"index": 96}, {"centre_mm": [-50, 0]}, {"radius_mm": 0}):
        sent = {"stage": "peak", "regions": [REGION | wrong]}
        assert list(world.radiologist.attempt(f"scans/{scan.pk}/sign/", **sent).json()) == [
            "regions"
        ]
    report = world.sign(scan, regions=[REGION | {"mean_hu": 999}])
    y_mm, x_mm = (np.indices((288, 288)) + 0.5) * 1.25
    hu = voxels(world, scan, 50)[0][np.hypot(x_mm - 150, y_mm - 160) <= 10]
    (region,) = report["regions"]
    assert (region["mean_hu"], region["sd_hu"]) == (round(hu.mean()), round(hu.std()))
    said = f"Mean {region['mean_hu']} HU, SD {region['sd_hu']}, in a 20 mm circle (Axial, slice 51)"
    assert said in pdf(world.triage, f"reports/{report['id']}.pdf")[1].replace("\u2212", "-")

    put_back = lose(scan.analysis.archive, settings)
    assert world.sign(scan, amends=1, amendment_reason="Words")["regions"] == [region]
    put_back()


def test_the_patient_reads_the_course_that_was_signed_for_as_long_as_its_baseline_is_theirs(world):
    earlier = world.analysed(stage=Stage.EARLY, made="2021-03-01T10:00")
    scan, patient = world.worked(world.analysed(made="2021-03-05T10:00")), world.slip()
    form = world.radiologist.form(f"/scans/{scan.pk}/sign/")
    assert form.values["course"] == "worse"
    assert patient.api.get("/api/v1/my/result.pdf").status_code == 404
    form.send(diagnoses=["viral_pneumonia"], findings="For clinicians", release="True")
    assert patient.get("my/")["result"]["course"] == "worse"
    printed = pdf(patient, "my/result.pdf")[1]
    for words in (patient.page("/my/"), printed):
        assert "Worse than last time" in words
        assert "For clinicians" not in words

    form = world.radiologist.form(f"/scans/{scan.pk}/sign/")
    form.send(course="same", amendment_reason="Breath", release="True")
    assert "About the same" in patient.page("/my/")
    world.retract(earlier)
    assert patient.get("my/")["result"]["course"] == ""


def test_a_suggested_course_is_not_signed_once_the_marks_have_changed_under_it(world):
    world.analysed(stage=Stage.EARLY, made="2021-03-01T10:00")
    scan = world.worked(world.analysed(made="2021-03-05T10:00"))
    form = world.radiologist.form(f"/scans/{scan.pk}/sign/")
    correct(world, scan, [DAB])
    assert form.send(correction="1", diagnoses=["oedema"], release="True").status_code == 302
    assert Scan.objects.get(pk=scan.pk).reports.get().course == ""


def test_the_signed_course_shows_in_place_of_the_models_and_only_while_the_scans_keep_their_order(
    world,
):
    earlier = world.analysed(stage=Stage.EARLY, made="2021-03-01T10:00")
    scan, patient = world.worked(world.analysed(made="2021-03-05T10:00")), world.slip()
    pages = (world.episode.get_absolute_url(), scan.get_absolute_url())
    assert all("<b>Worse</b>" in world.triage.page(url) for url in pages)

    world.sign(scan, course="better")
    for url in (*pages, scan.comparison.get_absolute_url()):
        page = world.triage.page(url)
        assert (">Better<" in page, ">Worse<" in page) == (True, False), url

    with changing(earlier, world.triage.user):
        earlier.update(acquired_at=scan.acquired_at + timedelta(days=1))
    assert patient.get("my/")["result"]["course"] == ""
