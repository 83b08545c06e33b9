"""The diagnosis is the headline wherever a report shows, and decides what else must happen."""

import re
from dataclasses import replace
from datetime import date

import pytest
from django.utils import translation

from backend.patients.changes import changing
from backend.portal.plain_words import DIAGNOSES
from backend.reports.diagnoses import SNOMED_CT, Diagnosis, gravest_first
from backend.reports.drafting import drafted_text, measured_headline, normal_text
from backend.scans.gist import gist_of, large_finding_in
from inference import Stage
from inference.image.labels import Side
from inference.reading.identity import Identity
from tests.backend.test_reading import voxels
from tests.backend.world import NEWS2_OF_8
from tests.lungs import as_series, with_pneumothorax
from tests.scans import IDENTITY, as_files, phantom_findings

HELD = ("nodule", "suspected_cancer", "suspected_tuberculosis", "embolism", "pneumothorax", "other")
PRESELECTED = {"release": "True", "is_release_preselected": "True"}


def sign(world, scan, *diagnoses, **report):
    return world.radiologist.post(f"scans/{scan.pk}/sign/", diagnoses=list(diagnoses), **report)


def amend(world, scan, version=1, **report):
    fields = {"amends": version, "amendment_reason": "Looked again"} | report
    return world.radiologist.post(f"scans/{scan.pk}/sign/", **fields)


def form_of(world, scan):
    return world.radiologist.form(f"/scans/{scan.pk}/sign/")


def measured(**changes):
    return phantom_findings(Stage.PROGRESSION).result() | changes


def test_every_diagnosis_has_plain_words_a_place_in_the_headline_and_nearly_all_a_code():
    assert set(DIAGNOSES) == set(gravest_first(Diagnosis)) == set(Diagnosis)
    assert set(Diagnosis) - set(SNOMED_CT) == {"no_pneumonia", "other"}


def test_a_suspected_cancer_is_the_headline_everywhere_and_is_held_recalled_and_named(world):
    scan, patient = world.analysed(stage=Stage.NONE), world.slip()
    report = sign(world, scan, "no_pneumonia", "suspected_cancer", impression="A 6 cm mass.")

    assert report["diagnoses"] == ["suspected_cancer", "no_pneumonia"]
    assert (report["stage"], report["severity_score"]) == ("other", None)
    assert report["follow_up_on"] == world.day(14)
    assert sorted(world.tasks()) == [("recall", "triage"), ("tell_result", "triage")]
    assert patient.get("my/")["result"] is None
    chart = f"/episodes/{world.episode.pk}/"
    for url in ("/worklist/", chart, scan.get_absolute_url(), f"{chart}discharge/"):
        page = world.triage.browser.get(url).text
        assert ("Suspected cancer" in page, "no stage" in page) == (True, False), url
    found = world.triage.api.get(f"/fhir/DiagnosticReport/{scan.pk}").json()
    assert found["conclusionCode"][0]["coding"][0]["code"] == "162573006"

    world.discharge()
    letter = patient.pdf("my/letter.pdf")
    assert ("checked again by" in letter, "still to come" in letter) == (True, True)
    assert "cancer" not in letter
    assert "still to come" in patient.page("/my/")
    assert "Opacity fills" not in world.triage.pdf(f"reports/{report['id']}.pdf")
    assert "tell_result" in dict(world.tasks())


def test_whoever_is_responsible_releases_a_held_result_and_that_does_their_task(world):
    scan, patient = world.analysed(stage=Stage.NONE), world.slip()
    report = sign(world, scan, "suspected_cancer", impression="A 6 cm mass.")
    task = world.task("tell_result")

    world.triage.post(f"reports/{report['id']}/release/")

    task.refresh_from_db()
    result = patient.get("my/")["result"]
    assert (task.outcome, result["right_percent"]) == ("done", None)
    assert result["title"] == "Something that could be cancer"
    assert "says more than this" in result["explanation"]
    assert "6 cm" not in patient.browser.get("/my/").text


@pytest.mark.parametrize("diagnosis", Diagnosis.values)
def test_only_a_normal_scan_has_clean_lungs_and_nothing_else(world, diagnosis):
    scan, patient = world.analysed(stage=Stage.NONE), world.slip()
    sign(world, scan, diagnosis, stage="early", why_no_follow_up="Calcified", release=True)

    result = patient.get("my/")["result"]
    is_normal = diagnosis == "normal"
    assert ("Nothing else was found" in result["explanation"]) == is_normal
    assert result["right_percent"] == (0 if is_normal else None)


def test_a_normal_report_with_words_of_its_own_does_not_say_that_nothing_else_was_found(world):
    scan, patient = world.analysed(stage=Stage.NONE), world.slip()
    sign(world, scan, "normal", findings="Bones: an old rib fracture.", release=True)

    result = patient.get("my/")["result"]
    assert ("Nothing else" in result["explanation"], result["left_percent"]) == (False, None)


@pytest.mark.parametrize("diagnosis", Diagnosis.values)
def test_a_preselected_release_holds_only_for_a_diagnosis_that_allows_it(world, diagnosis):
    scan = world.analysed()
    form = form_of(world, scan).fill(diagnoses=[diagnosis], why_no_follow_up="Calcified")
    form.fill(**normal_text()._asdict() if diagnosis == "normal" else {})

    if diagnosis in HELD:
        assert "release" not in form.refused(**PRESELECTED).values
        assert not scan.reports.exists()
    else:
        form.send(**PRESELECTED)
        assert scan.reports.get().released_at


@pytest.mark.parametrize("typed", ["impression", "findings", "critical_finding"])
def test_words_of_ones_own_mean_that_the_radiologist_is_asked_about_release(world, typed):
    scan = world.analysed()
    form = form_of(world, scan).fill(diagnoses=["viral_pneumonia"], **{typed: "A rib fracture."})

    asked = form.refused(**PRESELECTED)
    assert "Say whether the patient may read this now" in asked.response.text
    asked.refused().send(release="False")
    assert scan.reports.get().released_at is None


def test_the_form_preselects_no_diagnosis_and_signs_nothing_as_it_comes(world):
    scan = world.analysed()
    form = form_of(world, scan)

    assert not {"diagnoses", "release"} & form.values.keys()
    assert "Choose a diagnosis" in form.refused(release="True").response.text
    assert "describe an abnormality" in form.refused(diagnoses=["normal"]).response.text


@pytest.mark.parametrize(
    ("sent", "field"),
    [
        ({"diagnoses": ["normal", "effusion"]}, "diagnoses"),
        ({"diagnoses": ["no_pneumonia", "bacterial_pneumonia"]}, "diagnoses"),
        ({"diagnoses": ["flu"]}, "diagnoses"),
        ({"diagnoses": ["flu"], "stage": "peak"}, "diagnoses"),
        ({"diagnoses": ["viral_pneumonia"]}, "stage"),
        ({"diagnoses": ["viral_pneumonia"], "stage": "none"}, "stage"),
        ({"diagnoses": ["nodule"]}, "why_no_follow_up"),
        ({}, "stage"),
    ],
)
def test_a_diagnosis_that_lacks_what_goes_with_it_is_refused(world, sent, field):
    refused = world.radiologist.attempt(f"scans/{world.analysed().pk}/sign/", **sent)
    assert (refused.status_code, field in refused.json()) == (400, True)


@pytest.mark.parametrize(
    ("stage", "diagnosis"),
    [("none", "no_pneumonia"), ("other", "other"), ("absorption", "viral_pneumonia")],
)
def test_a_stage_alone_gives_the_diagnosis_and_the_patient_reads_only_that(world, stage, diagnosis):
    scan, patient = world.analysed(), world.slip()
    report = world.sign(scan, stage=stage, embolism=True, release=True)

    assert (report["diagnoses"], report["embolism"]) == (["embolism", diagnosis], True)
    result = patient.get("my/")["result"]
    assert (result["diagnoses"], result["right_percent"]) == ([diagnosis], None)
    assert "says more than this" in result["explanation"]


def test_an_amendment_by_stage_alone_keeps_a_diagnosis_that_no_stage_speaks_of(world):
    scan = world.analysed()
    sign(world, scan, "suspected_cancer")

    assert amend(world, scan, stage="other")["diagnoses"] == ["suspected_cancer"]
    assert amend(world, scan, 2, stage="early")["diagnoses"] == [
        "suspected_cancer",
        "viral_pneumonia",
    ]


def test_a_critical_diagnosis_and_its_finding_come_and_go_together_in_any_language(world):
    scan, path = world.analysed(), "reports/"
    fields = {"diagnoses": ["embolism", "pneumothorax"], "critical_finding": "Saddle clot"}
    world.radiologist.api.post(
        f"/api/v1/scans/{scan.pk}/sign/",
        fields,
        content_type="application/json",
        HTTP_ACCEPT_LANGUAGE="es",
    )
    (first,) = world.triage.listed(path)
    world.triage.post(f"{path}{first['id']}/acknowledge/")

    second = amend(world, scan, diagnoses=["embolism"], critical_finding="")

    assert first["critical_finding"].splitlines() == [
        "Saddle clot",
        "Embolia pulmonar",
        "Neumotórax",
    ]
    assert second["critical_finding"] == "Embolia pulmonar"
    assert "critical_finding" not in dict(world.tasks())
    assert amend(world, scan, 2, diagnoses=["effusion"])["critical_finding"] == ""


def test_a_new_follow_up_on_the_date_of_one_that_was_done_makes_a_recall(world):
    scan, due = world.analysed(), {"follow_up_on": world.day(30), "release": True}
    sign(world, scan, "nodule", follow_up="CT for the nodule", **due)
    world.triage.post(f"recalls/{world.task('recall').recall_id}/close/", outcome="Booked")

    amend(world, scan, diagnoses=["nodule"], findings="A typing error", **due)
    assert world.tasks() == []
    amend(world, scan, 2, diagnoses=["nodule"], follow_up="Ultrasound of the thyroid", **due)
    assert world.tasks() == [("recall", "triage")]


def test_the_draft_is_prose_by_organ_and_says_nothing_of_what_was_not_looked_at():
    result = measured(effusion_ml={"right": 423.0, "left": 0.0})
    impression, findings = drafted_text(result)

    lungs, pleura = findings.splitlines()
    assert lungs.startswith("Lungs: ")
    assert f"about {round(result['opacity_percent'])}% of the lungs" in lungs
    assert pleura == "Pleura: Moderate effusion on the right, about 423 mL."
    assert impression.endswith("Pleural fluid, 423 mL.")
    assert "Pleura" not in drafted_text(measured(effusion_ml=None)).findings
    with translation.override("es"):
        assert drafted_text(result).findings.startswith("Pulmones: ")


def test_free_air_comes_first_in_the_headline_and_the_draft_and_its_absence_is_never_said():
    said = "Air with no lung markings: pneumothorax or bulla"
    result = measured(limit_codes=["free_air"], free_air_ml={"right": 0.0, "left": 612.0})
    impression, findings = drafted_text(result)

    assert measured_headline(gist_of(result)).startswith(f"{said} · ")
    assert impression.startswith(f"{said}. ")
    assert "Pleura: Air with no lung markings on the left, about 612 mL: pneumothorax" in findings
    assert f"Pleura: {said}." in drafted_text(result | {"free_air_ml": None}).findings
    assert "pneumothorax" not in "".join(drafted_text(measured()))
    older = {"kind": "", "place": "", "percent": 0, "fluid_ml": 40}
    assert measured_headline(older) == "Pleural fluid, 40 mL"


def test_an_unsigned_result_is_headed_by_what_was_measured_and_where():
    result = measured(opacity_percent=12.2, consolidation_percent=11.0, ggo_percent=1.2)
    for name, lobe in result["lobes"].items():
        result["lobes"][name] = lobe | {"opacity_percent": 50.0 if name == "RLL" else 0.1}
    result |= {"effusion_ml": None, "bilateral": False}

    assert measured_headline(gist_of(result)) == "Consolidation in the right lower lobe, 12%"


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"opacity_percent": 25.0, "effusion_ml": {"right": 250, "left": 249}}, ""),
        ({"opacity_percent": 25.1}, "opacity"),
        ({"opacity_percent": 2, "effusion_ml": {"right": 250, "left": 250}}, "fluid"),
        ({"opacity_percent": 30, "limit_codes": ["free_air"], "free_air_ml": None}, "free_air"),
    ],
)
def test_what_counts_as_a_large_finding(changes, why):
    assert large_finding_in(measured(**changes)) == why


def test_a_large_finding_moves_a_scan_up_one_level_and_its_row_says_why(world):
    other = world.register(record_number="R-200")
    mild = world.analysed(stage=Stage.EARLY)
    large = world.analysed(
        other, shown=replace(IDENTITY, patient_id="R-200", name=""), stage=Stage.PEAK
    )

    assert large.result["opacity_percent"] > 25
    assert [one["id"] for one in world.radiologist.listed("reading-queue/")] == [
        str(large.pk),
        str(mild.pk),
    ]
    assert (
        world.radiologist.browser.get("/reading/").text.count(
            "Moved up: over a quarter of the lungs is opaque"
        )
        == 1
    )
    assert large.tasks.get().urgency == "urgent"
    world.triage.post(f"episodes/{other.pk}/observations/", **NEWS2_OF_8)
    assert large.tasks.get().urgency == "emergency"


def test_free_air_moves_a_scan_up_and_shows_on_its_slices_only_to_those_who_ask(world):
    hu, air = with_pneumothorax(Side.LEFT)
    scan = world.worked(world.upload_files(as_files(as_series(hu))))

    assert scan.tasks.get().urgency == "urgent"
    assert "Moved up: air with no lung markings" in world.radiologist.page("/reading/")
    assert "swatch free-air" in world.radiologist.page(scan.get_absolute_url())
    z = scan.key_slice
    assert air[z].sum() > 0.9 * air.sum((1, 2)).max()
    for query, values in (("fluid=true", {0}), ("fluid=true&air=true", {0, 8})):
        assert set((voxels(world, scan, z, query)[1] >> 8).ravel()) == values


def test_what_was_typed_follows_the_ct_when_another_series_is_chosen(world):
    scan = world.analysed()
    typed = {
        "impression": "A 6 cm mass",
        "diagnoses": ["suspected_cancer"],
    }
    typed["key_image"] = '{"index": 50}'
    world.radiologist.post(f"scans/{scan.pk}/draft-report/", amends=0, typed=typed)
    again = world.analysed()
    with changing(again, world.radiologist.user):
        again.update(family=scan.family)

    kept = world.radiologist.form(f"/scans/{again.pk}/sign/", on=again.get_absolute_url()).values

    assert (kept["impression"], kept["diagnoses"]) == ("A 6 cm mass", ["suspected_cancer"])
    assert kept["key_image"] == "null"


def test_on_a_scan_whose_identity_differs_the_main_button_is_wrong_patient(world):
    scan = world.analysed(shown=Identity("X-1", "Other^Person", date(1980, 1, 1), "M"))
    page = world.triage.page(scan.get_absolute_url())

    (main,) = re.findall(r'class="button primary[^>]*>(.*?)</', page, re.DOTALL)
    assert main.strip() == "Wrong patient"


@pytest.mark.parametrize(
    "words", ["6 cm MASS, suspicious", "Sospecha de cáncer", "Adenocarcinoma?"]
)
def test_words_of_cancer_without_that_diagnosis_are_questioned(world, words):
    scan = world.analysed(stage=Stage.NONE)
    form = form_of(world, scan).fill(diagnoses=["no_pneumonia"], release="False")

    asked = form.refused(impression=words)

    assert "Suspected cancer is not ticked" in asked.response.text
    assert asked.send(diagnoses=["suspected_cancer"], findings="A mass.").status_code == 302


def test_the_discharge_form_says_so_when_the_patient_is_still_an_emergency(world):
    url = f"/episodes/{world.episode.pk}/discharge/"
    assert "by the last observations" not in world.triage.page(url)
    world.observe(NEWS2_OF_8)
    assert "Urgency by the last observations: Emergency" in world.triage.page(url)
    asked = world.triage.form(url).send(summary="Pneumonia")
    assert (asked.status_code, "they are an emergency" in asked.text) == (400, True)
