"""A stored file goes missing."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from backend.operations.damage import all_lost_files, patrol
from backend.scans.models import Comparison, Scan
from tests.backend.test_health import failing
from tests.backend.world import TO_THE_WARD
from tests.scans import as_files, datasets


@pytest.fixture
def scan(world):
    return world.worked(world.upload_files(as_files(datasets(part=slice(40, 44)))))


def lose(stored, settings):
    """Returns what puts it back."""
    with default_storage.open(stored.name) as file:
        content = file.read()
    default_storage.delete(stored.name)
    for copy in settings.SCRATCH_DIR.glob("jobs_*"):
        copy.unlink()
    return lambda: default_storage.save(stored.name, ContentFile(content))


def test_lost_slices_are_seen_stop_a_signature_and_are_made_again(world, scan, settings):
    referral, page = world.refer(), scan.get_absolute_url()
    lose(scan.analysis.archive, settings)

    assert "missing from storage" in world.team.pdf(f"referrals/{referral.pk}.pdf")
    assert world.team.api.get(f"/api/v1/scans/{scan.pk}/slices/1/overlay.jpg").status_code == 410
    assert "lost_files" in failing()
    assert "Analyse it again" in world.radiologist.page(page)
    assert world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="early").status_code == 409

    again = world.worked(
        Scan.objects.get(pk=world.radiologist.post(f"scans/{scan.pk}/retry/")["id"])
    )
    assert (world.worked(scan).status, again.result["slices"]) == (
        "replaced",
        scan.analysis.result["slices"],
    )
    world.sign(again)
    assert all_lost_files() == []
    assert "missing from storage" not in world.team.pdf(f"referrals/{referral.pk}.pdf")


def test_every_paper_of_a_signed_scan_prints_without_its_pictures(world, scan, settings):
    patient, referral = world.slip(), world.refer(*TO_THE_WARD)
    report = world.sign(scan, key_image={"index": 1}, release=True)
    lose(scan.analysis.archive, settings)
    for path in (f"reports/{report['id']}.pdf", f"referrals/{referral.pk}/admission.pdf"):
        assert "missing from storage" in world.team.pdf(path)
    assert "ZORRILLA" in patient.pdf("my/result.pdf").upper()
    for url in (
        referral.get_absolute_url(),
        scan.get_absolute_url(),
        world.episode.get_absolute_url(),
    ):
        assert "ZORRILLA" in world.team.page(url)

    world.triage.post(f"scans/{scan.pk}/retry/")
    world.worked(scan)
    assert "missing from storage" not in world.team.pdf(f"reports/{report['id']}.pdf")


def test_a_lost_chunk_shows_in_health_fails_its_job_and_is_mended_by_putting_it_back(
    world, settings
):
    scan = world.upload_files(as_files(datasets(part=slice(40, 44))))
    chunk = scan.upload.chunks.get().file
    put_back = lose(chunk, settings)
    for _ in range(2):
        patrol()
    assert ("lost_files" in failing(), all_lost_files()) == (True, [chunk.name])
    assert world.worked(scan).status == "failed"
    (failed,) = world.admin.get("failed-work/")
    assert (failed["kind"], failed["cause"]) == ("analysis", "A stored file is missing.")
    assert "A stored file is missing." in world.admin.page("/failed-work/")

    put_back()
    patrol()
    world.admin.post("failed-work/retry/", id=failed["id"])
    assert world.admin.attempt("failed-work/retry/", id=failed["id"]).status_code == 409
    page = world.admin.page("/failed-work/")
    assert ("being tried now" in page, "Nothing has failed" in page) == (True, False)
    assert (world.worked(scan).status, "lost_files" in failing()) == ("ready", False)


def test_lost_heat_maps_are_shown_as_failed_work_and_made_again(world):
    world.analysed(made="2020-01-01T10:00:00")
    world.worked(world.analysed(made="2020-01-09T10:00:00"))
    before = Comparison.objects.get()
    default_storage.delete(before.archive.name)
    assert all_lost_files() == [before.archive.name]

    (failed,) = world.admin.get("failed-work/")
    assert failed["cause"] == "A stored file is missing."
    world.admin.post("failed-work/retry/", id=failed["id"])
    world.worked(before.scan)
    assert (all_lost_files(), Comparison.objects.get().result) == ([], before.result)
