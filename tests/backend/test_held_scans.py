"""A signed scan that a corrected identity holds: flagged where it shows, and counted nowhere."""

import re

import numpy as np

from backend.analytics.training_set import export_training_set
from backend.operations.erasure import expired
from backend.patients.task_kinds import TaskKind
from backend.reports.models import Recall, Report
from backend.scans.models import Scan
from tests.backend.test_erasure import exported
from tests.backend.test_merging import correct_identity
from tests.backend.test_monthly import rows
from tests.backend.test_recalls import nodule
from tests.backend.test_standing_ct import on_paper
from tests.scans import datasets

HELD = "Held: check whose scan this is"


def hold(world):
    correct_identity(world, birth_date="1971-01-01")


def confirm(world, scan):
    world.triage.post(f"scans/{scan.pk}/confirm/")


def test_its_report_is_flagged_wherever_it_is_listed_and_its_alarm_rings_on(world):
    scan, referral = world.analysed(), world.refer()
    report = world.sign(scan, critical_finding="Left pneumothorax", findings="Old fracture")
    assert report["scan_status"] == "ready"
    hold(world)

    assert [one["scan_status"] for one in world.triage.listed("reports/")] == ["held"]
    assert world.triage.get(f"reports/{report['id']}/")["scan_status"] == "held"
    assert HELD in world.triage.pdf(f"reports/{report['id']}.pdf")
    assert re.search(f"Left pneumothorax[^']*{HELD}", on_paper(referral))
    for shown in (world.episode, referral, scan):
        page = world.triage.page(shown.get_absolute_url())
        assert re.search(f"(?s)Left pneumothorax.{{0,900}}{HELD}", page)
        assert "Old fracture" not in page
    assert [str(one.pk) for one in Report.alarms()] == [report["id"]]
    assert world.task(TaskKind.CRITICAL)


def test_its_recall_has_no_task_and_is_on_no_list_until_it_is_confirmed(world):
    scan, patient = world.analysed(), world.slip()
    world.sign(scan, **nodule(world), release=True)
    world.discharge(team="")

    def shown():
        return [
            Recall.open().exists(),
            ("recall", "triage") in world.tasks(),
            bool(world.triage.listed("recalls/")),
            "7 mm nodule" in world.triage.page("/recalls/"),
            "7 mm nodule" in world.triage.page(world.episode.get_absolute_url()),
            "7 mm nodule" in world.triage.api.get("/fhir/ServiceRequest").text,
            bool(patient.get("my/")["follow_ups"]),
        ]

    due_at = world.task("recall").due_at
    assert all(shown())
    hold(world)
    assert not any(shown())
    world.home.keep_years = 0
    assert not expired(world.home, due_at).exists()
    confirm(world, scan)
    assert all(shown())
    assert world.task("recall").due_at == due_at


def test_it_is_in_no_export_figure_or_fhir_result_until_it_is_confirmed(world, tmp_path):
    scan = world.analysed()
    report = world.sign(scan, findings="Old fracture")

    def counted(turn):
        month = rows(world.admin, world.day()[:7])["Home"]
        export = exported(world, world.episode)
        return [
            export_training_set(tmp_path / turn).total(),
            int(month["reports"]),
            world.radiologist.get("agreement/")["reports"],
            sum(world.admin.get("dashboard/")["stages"].values()),
            sum(report["id"] in name for name in export.namelist()),
            export.read("records.json").count(b"Old fracture"),
            world.triage.api.get("/fhir/DiagnosticReport").text.count("Old fracture"),
            world.triage.api.get("/fhir/DiagnosticReport?status=final").json()["total"],
        ]

    assert set(counted("before")) == {1}
    hold(world)
    assert set(counted("held")) == {0}
    confirm(world, scan)
    assert set(counted("confirmed")) == {1}


def test_dicomweb_serves_nothing_of_it(world):
    world.stow(datasets(part=np.s_[40:43]))
    world.sign(world.worked(Scan.objects.get()))
    assert b"0020000D" in world.triage.api.get("/dicomweb/studies").content
    hold(world)
    assert b"0020000D" not in world.triage.api.get("/dicomweb/studies").content
