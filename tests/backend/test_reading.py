"""Correcting, signing, amending and printing."""

import gzip
import io
import struct

import numpy as np
import pytest
from pypdf import PdfReader

from backend.patients.models import Task
from backend.reports.course import course_trends
from inference.image.slices import Plane
from inference.result import worded
from tests.scans import phantom_findings

DAB = {"slice": 55, "lesion": 2, "radius_mm": 30, "points_xy": [[85, 130], [85, 150]]}
NASTY = '#import "/etc/passwd" *bold* <b>$x$</b> \\ @ref'


def correct(world, scan, strokes, replaces=0):
    return world.radiologist.attempt(
        f"scans/{scan.pk}/correct/", replaces=replaces, strokes=strokes
    )


def voxels(world, scan, index, query=""):
    """Read as docs/api.md says to."""
    content = gzip.decompress(
        world.triage.api.get(f"/api/v1/scans/{scan.pk}/slices/{index}/voxels?{query}").content
    )
    rows, columns, *_ = map(int, struct.unpack("<4f", content[:16]))
    low, high, labels, *fluid = (
        np.frombuffer(content[16:], "u1").reshape(-1, rows * columns).astype(int)
    )
    assert len(fluid) == ("fluid=true" in query)
    labels += 256 * sum(fluid)
    zigzag = low + 256 * high
    hu = np.cumsum(np.where(zigzag % 2, -(zigzag + 1) // 2, zigzag // 2))
    return hu.reshape(rows, columns), labels.reshape(rows, columns)


def pdf(person, path):
    response = person.api.get(f"/api/v1/{path}")
    assert response["Content-Type"] == "application/pdf"
    pages = PdfReader(io.BytesIO(response.content)).pages
    return pages, " ".join(" ".join(page.extract_text().split()) for page in pages)


def upright(voxels_zyx, plane, index):
    """With the head on top, and the patient's right or front on the left."""
    cut = voxels_zyx.take(index, list(Plane).index(plane))
    return cut if plane is Plane.AXIAL else cut[..., ::-1, :]


@pytest.mark.parametrize("plane", Plane)
def test_the_viewer_gets_exact_voxels_and_slabs_in_every_plane(world, plane):
    scan, slices = world.analysed(), phantom_findings().scan.slices
    all_hu, all_labels = (np.stack([getattr(s, name) for s in slices]) for name in ("hu", "labels"))
    hu, labels = voxels(world, scan, 70, f"plane={plane}")
    np.testing.assert_array_equal(hu, upright(all_hu, plane, 70))
    np.testing.assert_array_equal(labels, upright(all_labels, plane, 70))
    within = range(68, 73) if plane is Plane.AXIAL else range(64, 76)  # 15 mm
    for slab, project in (("mip", np.max), ("minip", np.min)):
        projected = voxels(world, scan, 70, f"plane={plane}&slab={slab}&slab_mm=15")[0]
        np.testing.assert_array_equal(
            projected, project([upright(all_hu, plane, n) for n in within], 0)
        )
    beyond = f"/api/v1/scans/{scan.pk}/slices/288/voxels?plane={plane}"
    assert world.triage.api.get(beyond).status_code == 404


@pytest.mark.parametrize("plane", Plane)
def test_a_run_holds_the_same_slices_as_they_are_one_by_one_in_the_order_asked(world, plane):
    scan = world.analysed()
    correct(world, scan, [DAB | {"radius_mm": 50, "points_xy": [[55, 55], [85, 130]]}])

    def asked(index, query):
        path = f"/api/v1/scans/{scan.pk}/slices/{index}/voxels?plane={plane}&fluid=true&{query}"
        return world.triage.api.get(path)

    for indices, query in (((54, 55, 56), ""), ((2, 1, 0), "slab=mip"), ((94, 95), "slab=minip")):
        run = gzip.decompress(asked(indices[0], f"to={indices[-1]}&{query}").content)
        assert run == b"".join(gzip.decompress(asked(n, query).content) for n in indices)
    last = scan.slice_counts[plane] - 1
    refusals = [asked(*one) for one in ((0, "to=16"), (0, "to=-1"), (last, f"to={last + 1}"))]
    assert [one.status_code for one in refusals] == [400, 404, 404]


def test_painted_fluid_reaches_the_viewer_the_report_its_pdf_and_fhir(world):
    scan, strokes = world.analysed(), [DAB | {"lesion": 4, "slice": z} for z in range(50, 60)]
    result = correct(world, scan, strokes).json()["result"]
    fluid_px = sum((voxels(world, scan, z, "fluid=true")[1] >> 8 == 1).sum() for z in range(50, 60))
    fluid_ml = result["effusion_ml"]["right"]
    assert fluid_ml == pytest.approx(fluid_px * 1.25**2 * 3 / 1000, abs=0.1)
    assert result["lung_ml"] == pytest.approx(scan.result["lung_ml"] - fluid_ml, abs=5)
    assert result["limit_codes"] == ["effusion"]

    world.sign(scan, correction=1)
    report = scan.reports.get()
    said = f"Pleural fluid: right {fluid_ml:.0f} mL, left 0 mL."
    assert said in report.summary
    assert said in (text := pdf(world.radiologist, f"reports/{report.pk}.pdf")[1])
    assert "embolism, masses, nodules" in text
    assert b"effusion-right" in world.triage.api.get("/fhir/DiagnosticReport").content
    assert correct(world, scan, [], replaces=1).json()["result"]["limit_codes"] == []


def test_a_result_from_models_that_cannot_see_fluid_says_so_and_is_left_off_the_trend(world):
    old, _new = (
        world.analysed(made="2021-03-01T10:00:00"),
        world.analysed(made="2021-03-05T10:00:00"),
    )
    del old.analysis.result["models"]["lesions"]
    old.analysis.update(result=old.analysis.result | {"effusion_ml": None})
    assert "embolism, effusion, masses" in world.triage.page(old.get_absolute_url())
    assert correct(world, old, [DAB]).json()["result"]["effusion_ml"] is None
    assert course_trends(old.patient) == []

    world.worked(old)
    (comparison,) = world.triage.get("comparisons/")["results"]
    assert (comparison["result"]["verdict"], comparison["result"]["limit_codes"]) == (
        "not comparable",
        ["models"],
    )
    assert "different versions" in comparison["result"]["limits"][0]


def test_measurements_follow_a_correction_and_undoing_it_restores_the_models(world):
    scan = world.analysed()
    machine, after = worded(scan.result), correct(world, scan, [DAB]).json()
    assert after["machine_result"] == machine
    painted, own = (voxels(world, scan, 55, query)[1] >> 2 & 3 for query in ("", "machine=true"))
    added_ml = ((painted == 2).sum() - (own == 2).sum()) * 1.25**2 * 3 / 1000
    rise = after["result"]["consolidation_percent"] - machine["consolidation_percent"]
    assert added_ml > 5
    assert rise / 100 * machine["lung_ml"] == pytest.approx(added_ml, abs=0.5)

    assert correct(world, scan, []).status_code == 409
    assert correct(world, scan, [], replaces=1).json()["result"] == machine


@pytest.mark.parametrize(
    "change", [{"slice": 96}, {"lesion": 3}, {"radius_mm": "nan"}, {"points_xy": [[1e30, 0]]}]
)
def test_an_impossible_stroke_is_refused(world, change):
    assert correct(world, world.analysed(), [DAB | change]).status_code == 400


def test_a_report_is_of_the_marks_as_read_and_later_ones_do_not_change_it(world):
    scan, patient = world.analysed(), world.slip()
    correct(world, scan, [DAB])
    stale = world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="peak", correction=0)
    assert stale.status_code == 409

    report = world.sign(scan, correction=1, co_rads=0, release=True)
    assert f"Severity score {sum(report['lobe_scores'].values())} of 25" in report["summary"]
    shown, printed = patient.get("my/"), pdf(world.triage, f"reports/{report['id']}.pdf")[1]

    wipe = [DAB | {"slice": z, "lesion": 0, "radius_mm": 50} for z in range(20, 70)]
    correct(world, scan, wipe, replaces=1)
    assert world.triage.get(f"reports/{report['id']}/") == report
    assert patient.get("my/") == shown
    again = pdf(world.triage, f"reports/{report['id']}.pdf")[1]
    assert again.split("Printed")[0] == printed.split("Printed")[0]
    assert "changed since this was signed" in world.triage.page(scan.get_absolute_url())


@pytest.mark.parametrize(("override", "is_shown"), [({}, True), ({"score_rml": 5}, False)])
def test_the_patient_sees_shares_only_if_the_radiologist_kept_the_scores(world, override, is_shown):
    world.sign(world.analysed(), release=True, **override)
    assert (world.slip().get("my/")["result"]["left_percent"] is not None) == is_shown


def test_an_amendment_keeps_overrides_and_tells_all_who_had_the_old_version(world):
    scan = world.analysed()
    first = world.sign(scan, score_rml=5, rsna_category="typical")
    assert (first["lobe_scores"]["RML"], "right middle 5" in first["summary"]) == (5, True)
    world.lead.page(world.refer("acknowledge").get_absolute_url())
    second = world.sign(scan, stage="peak", amends=1, amendment_reason="Denser on review")
    assert (second["lobe_scores"], second["rsna_category"]) == (first["lobe_scores"], "typical")
    for person in (world.triage, world.team, world.lead):
        assert "The report was amended." in person.inbox()
    assert world.outsider.inbox() == []
    assert "has been replaced" in pdf(world.triage, f"reports/{first['id']}.pdf")[1]


def test_a_critical_finding_escalates_until_someone_in_charge_acknowledges_it(world):
    colleague = world.hire("colleague", "triage", world.home)
    report = world.sign(world.analysed(), critical_finding="Left pneumothorax")
    assert any("critical finding" in line for line in world.triage.inbox())
    assert "Critical finding" in world.triage.page("/worklist/")

    world.wait(minutes=16)
    assert "critical finding" in colleague.inbox()[0]
    assert "Phone those in charge" in world.radiologist.inbox()[0]

    path = f"reports/{report['id']}/acknowledge/"
    assert world.radiologist.attempt(path).status_code == 403
    colleague.post(path)
    assert world.triage.attempt(path).status_code == 409
    assert not Task.open().exists()
    assert (
        world.radiologist.inbox()[0] == "colleague (fictional) acknowledged the critical finding."
    )


def test_retracting_its_scan_calls_off_a_critical_finding_and_amending_it_away_does_not(world):
    scan = world.analysed()
    world.sign(scan, critical_finding="Left pneumothorax")
    world.sign(scan, amends=1, amendment_reason="A skin fold", critical_finding="")
    assert world.tasks() == [("critical_finding", "triage")]
    world.triage.post(f"scans/{scan.pk}/retract/", reason="Wrong chart")
    assert world.tasks() == []


@pytest.mark.parametrize(("paper", "width_pt"), [("a4", 595), ("Letter", 612)])
def test_pdfs_hold_the_patient_the_pictures_and_users_text_as_text(world, paper, width_pt):
    world.observe()
    report = world.sign(world.analysed(), findings=NASTY)
    referral = world.refer(history="Long. " * 1500, allergies=NASTY)
    for path, page_counts in (
        (f"reports/{report['id']}", [1]),
        (f"referrals/{referral.pk}", [3, 4, 5]),
    ):
        pages, text = pdf(world.team, f"{path}.pdf?paper={paper}")
        assert round(pages[0].mediabox.width) == width_pt
        assert len(pages) in page_counts
        assert all("ZORRILLA, Inés" in page.extract_text() for page in pages)
        assert sum(len(page.images) for page in pages) == 3
        assert NASTY in text
        assert "Times are in America/Mexico_City" in text
        assert "not a cleared medical device" in text


def test_a_referrals_pdf_marks_an_unsigned_scan_and_leaves_out_a_retracted_one(world):
    scan, path = world.analysed(), f"referrals/{world.refer().pk}.pdf"
    assert "not signed" in pdf(world.team, path)[1]
    world.triage.post(f"scans/{scan.pk}/retract/", reason="Wrong chart")
    assert "Opacity" not in pdf(world.team, path)[1]


def test_only_a_link_to_a_view_becomes_a_link_and_it_stays_on_this_site(world):
    scan, referral = world.analysed(), world.refer()
    view = f"/scans/{scan.pk}/#plane=coronal&at=1,2,3"
    text = f'See https://elsewhere.example{view}. Not https://elsewhere.example/ or <a href="x">'
    world.team.post(f"referrals/{referral.pk}/comments/", text=text)
    page = world.triage.page(referral.get_absolute_url())
    assert (
        f'See <a href="{view.replace("&", "&amp;")}">Open this view of the scan</a>. Not https'
        in page
    )
    assert '<a href="x">' not in page
