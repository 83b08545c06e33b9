"""A refusal reaches its caller whole, and names what was asked for."""

import pickle

import pytest

from inference import Refusal, Stage, analyse
from inference.codes.reasons import Skip
from inference.codes.refusals import Cause
from tests.scans import as_nifti, phantom


def test_a_refusal_can_be_sent_back_from_another_process():
    sent = Refusal(Cause.NO_AXIAL_CT, found=Skip.MR)
    received = pickle.loads(pickle.dumps(sent))
    assert received.code is Cause.NO_AXIAL_CT
    assert (received.values, str(received)) == (sent.values, str(sent))


@pytest.mark.parametrize("asked", ["series", "visit"])
def test_a_series_or_visit_that_is_not_there_is_named(asked):
    with pytest.raises(Refusal, match=f"There is no {asked} 3 in these files"):
        analyse(as_nifti(phantom(Stage.PROGRESSION).volume), **{asked: 3})
