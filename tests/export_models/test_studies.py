"""Each of the papers' methods learns or finds something known."""

import numpy as np
import pytest
import torch

from export_models import metrics
from export_models.metrics import dice
from export_models.studies import (
    active_contour,
    adaptive_threshold,
    alexnet,
    cohort,
    lesion_classification,
    lobe_severity,
    shape_prior,
    superpixels,
)
from export_models.studies.classifier import outputs, train_classifier
from export_models.studies.mfpn import DeepFeatures, mfpn
from export_models.studies.subjects import DrawnSlice
from export_models.training import Schedule
from inference import Stage
from inference.radiomics.cohort_model import WHOLE_LUNGS, CohortModel
from tests.scans import phantom, phantom_findings

pytestmark = pytest.mark.lengthy


def drawn(z, stage=Stage.PROGRESSION):
    chest = phantom(stage)
    plane = phantom_findings(stage).scan.slices[z]
    return DrawnSlice("", plane, chest.lungs[z] > 0, chest.lesions[z], is_picture=True)


def test_the_active_contour_finds_clear_lungs():
    one = drawn(55, Stage.EARLY)
    assert dice([(active_contour.parenchyma(one.ours.hu), one.lung)]) > 0.9


def test_the_forest_finds_the_opacities_of_a_slice_that_it_has_not_seen():
    forest, unseen = superpixels.fit([drawn(z) for z in (28, 34, 52)]), drawn(42)
    found = superpixels.lesions(forest, unseen.ours.hu, unseen.lung)
    assert dice([(found, unseen.marks > 0)]) > 0.8


@pytest.mark.parametrize(
    ("build", "shape"),
    [(alexnet.alexnet, (3, 227, 227)), (lambda: mfpn(DeepFeatures(), 2), (1, 32, 32))],
)
def test_each_cnn_learns_to_tell_bright_from_dark(build, shape, tmp_path):
    torch.manual_seed(0)
    classes = torch.arange(24) % 2
    images = (torch.rand(24, *shape) + classes.view(-1, 1, 1, 1)) / 2
    schedule = Schedule(25, 8, 1e-3, 0)
    network = train_classifier(build(), images[:16], classes[:16], schedule, tmp_path / "a.pt")
    assert torch.equal(outputs(network, images[16:]).argmax(1), classes[16:])


def test_sp_v_net_learns_the_lungs_in_its_three_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(shape_prior, "GRID_ZYX", (16, 24, 24))
    (hu, lung), unseen = (
        (phantom(stage).volume.hu.T[::4, ::4, ::4], phantom(stage).lungs[::4, ::4, ::4] > 0)
        for stage in (Stage.PROGRESSION, Stage.EARLY)
    )
    find = shape_prior.trained("SP-V-Net", [(hu, lung)], Schedule(80, 1, 0.03, 0), tmp_path)
    assert dice([(find(unseen[0]), unseen[1])]) > 0.85
    assert len(list(tmp_path.glob("*.pt"))) == 3


def test_surface_distances_are_in_millimetres():
    cube = np.pad(np.ones((6, 6, 6), bool), 4)
    assert shape_prior.surface_scores(cube, cube, (3, 1, 1)) == (1, 0, 0)
    assert shape_prior.surface_scores(np.roll(cube, 2, 0), cube, (3, 1, 1))[1] == 6


def members(separation):
    chance = np.random.default_rng(0)
    for number in range(60):
        signal, noise = chance.normal(separation * (number % 2)), chance.normal(size=40)
        features = {f"noise{n}": value for n, value in enumerate(noise)}
        features |= {"signal": signal, "echo": signal + noise[0] / 100, "undefined": None}
        yield cohort.Member(str(number), str(number), bool(number % 2), features, 0.0)


def test_the_cohort_study_finds_a_signal_and_does_not_invent_one(tmp_path):
    cohort.study(list(members(separation=2.5)), "covid", WHOLE_LUNGS, tmp_path)
    model = CohortModel.loads((tmp_path / "model.json").read_bytes())
    assert model.auc > 0.85
    assert len({"signal", "echo"} & {term.feature for term in model.terms}) == 1
    right = [(model.apply(m.features)["probability"] > 0.5) == m.is_positive for m in members(2.5)]
    assert np.mean(right) > 0.85

    scores, _odds = cohort.study(list(members(separation=0)), "covid", "pictures", tmp_path)
    assert scores.rows[0][-1] < 0.7  # Selecting outside the folds would flatter this.
    with pytest.raises(ValueError, match="says nothing of a whole scan"):
        CohortModel.loads((tmp_path / "model.json").read_bytes())


def test_the_svm_reads_a_lobes_score_from_its_curve():
    scores = np.arange(80) % 4
    curves = np.random.default_rng(0).normal(size=(80, 50)) / 8
    curves[:, 12::10] += scores[:, None]
    evidence = lobe_severity.svm_evidence(curves[:60], scores[:60], curves[60:])
    assert np.mean(evidence.argmax(1) == scores[60:]) > 0.9


def test_the_threshold_finds_ground_glass_and_regions_are_counted_by_size():
    chest, part = phantom(Stage.EARLY), np.s_[25:55]
    hu, lung, truth = chest.volume.hu.T[part], chest.lungs[part] > 0, chest.lesions[part] > 0
    vessels = np.stack(
        [plane.vessels > 0 for plane in phantom_findings(Stage.EARLY).scan.slices[part]]
    )
    assert dice([(adaptive_threshold.opacities(hu, lung, vessels, 150), truth)]) > 0.6

    found, marked = (
        np.array([[list(map(int, row))]], bool) for row in ("0110000111001", "1110111000000")
    )
    assert metrics.detections(found, marked, voxel_mm3=100) == (2, 1, 1)


def test_lasso_puts_the_features_that_tell_the_classes_apart_first():
    patches = [p for z in range(30, 50, 3) for p in lesion_classification.patches_of(drawn(z))]
    kinds = np.array([patch.kind for patch in patches])
    assert set(kinds) == {0, 1, 2}
    values = np.random.default_rng(0).normal(size=(len(patches), 30))
    values[:, 7] = [patch.radiomics()["stat_median"] for patch in patches]
    assert lesion_classification.lasso_choice(values, kinds)[0] == 7
