"""Each diagnosis, and each stage of a viral pneumonia, in words for a patient or a carer."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from backend.portal.wording import Said
from backend.reports.diagnoses import Diagnosis
from backend.reports.stages import SignedStage


class Plain(NamedTuple):
    title: Any
    meaning: Any


DIAGNOSES: dict[str, Plain] = {
    Diagnosis.NORMAL: Plain(
        _("The scan looks normal"),
        _(
            "The doctor saw no sign of disease on the scan. That does not rule out an "
            "infection, because a scan can look clear in the first days."
        ),
    ),
    Diagnosis.NO_PNEUMONIA: Plain(
        _("No sign of pneumonia"),
        _(
            "The scan shows little or no sign of pneumonia. That does not rule out an "
            "infection, or any other illness."
        ),
    ),
    Diagnosis.VIRAL_PNEUMONIA: Plain(
        _("Pneumonia, probably from a virus"),
        _(  # For an X-ray. A CT gets the words of its stage.
            "The scan shows a lung infection of the kind that a virus causes. It can still get "
            "worse, so watch for the danger signs."
        ),
    ),
    Diagnosis.BACTERIAL_PNEUMONIA: Plain(
        _("Pneumonia, probably from bacteria"),
        _(
            "The scan shows a lung infection of the kind that bacteria cause. It is usually "
            "treated with antibiotics. It can still get worse, so watch for the danger signs."
        ),
    ),
    Diagnosis.OEDEMA: Plain(
        _("Fluid in the lungs"),
        _(
            "The scan shows fluid in the lungs, which makes breathing harder. It needs "
            "treatment, and doctors will look for its cause."
        ),
    ),
    Diagnosis.EFFUSION: Plain(
        _("Fluid around a lung"),
        _(
            "The scan shows fluid between a lung and the chest wall. Doctors will look for its "
            "cause, and decide whether to drain it."
        ),
    ),
    Diagnosis.EMPHYSEMA: Plain(
        _("Emphysema"),
        _(
            "The scan shows lasting damage to the small air sacs of the lungs. Treatment, and "
            "not smoking, can help with breathing."
        ),
    ),
    Diagnosis.FIBROSIS: Plain(
        _("Scarring of the lungs"),
        _(
            "The scan shows scarring in the lungs. A doctor will explain what that means, and "
            "whether more tests are needed."
        ),
    ),
    Diagnosis.NODULE: Plain(
        _("A small spot on a lung"),
        _(
            "The scan shows a small spot on a lung, called a nodule. Many are harmless, but "
            "some must be checked again. Ask whether this one does."
        ),
    ),
    Diagnosis.SUSPECTED_CANCER: Plain(
        _("Something that could be cancer"),
        _(
            "The scan shows something that could be cancer. A scan alone cannot say for sure, "
            "so more tests are needed soon. Do not miss that appointment."
        ),
    ),
    Diagnosis.SUSPECTED_TUBERCULOSIS: Plain(
        _("Possible tuberculosis"),
        _(
            "The scan shows changes that could be tuberculosis. It can be treated, and it can "
            "pass to others. More tests are needed soon. Ask how to protect those at home."
        ),
    ),
    Diagnosis.EMBOLISM: Plain(
        _("A blood clot in the lungs"),
        _(
            "The scan shows a blood clot in a vessel of the lungs. This is serious, and needs "
            "treatment at once."
        ),
    ),
    Diagnosis.PNEUMOTHORAX: Plain(
        _("Air around a lung"),
        _(
            "The scan shows air between a lung and the chest wall, which can make the lung "
            "collapse. A doctor must assess this at once."
        ),
    ),
    Diagnosis.OTHER: Plain(
        _("Something that a doctor will explain"),
        _(
            "The scan shows something that this page has no standard words for. A doctor will "
            "talk it through."
        ),
    ),
}
NOTHING_ELSE = _("Nothing else was found.")
# These words never say what the other concern is, since it may be a result that is held back.
ONLY_A_PART = Plain(
    _("This scan is only part of the picture"),
    _(
        "This is not an all-clear. There is another scan, result or follow-up, and one scan can "
        "miss what another shows. Ask a doctor what they mean together."
    ),
)
MORE_TO_TALK_ABOUT = _("The full report says more than this. Ask a doctor to go through it.")

# No stage word stands alone: "early" sounds safe, and "peak" sounds over.
STAGES: dict[str, Said] = {
    SignedStage.EARLY: Said(
        _(
            "Your scan shows some patches of inflammation in your lungs, as seen at the start of "
            "pneumonia. It can still get worse, so watch for the danger signs."
        ),
        _(
            "%(name)s's scan shows some patches of inflammation in the lungs, as seen at the start "
            "of pneumonia. It can still get worse, so watch for the danger signs."
        ),
    ),
    SignedStage.PROGRESSION: Said(
        _(
            "Your scan shows pneumonia that has spread within your lungs. "
            "You need to be watched closely over the next days."
        ),
        _(
            "The scan shows pneumonia that has spread within the lungs. "
            "%(name)s needs to be watched closely over the next days."
        ),
    ),
    SignedStage.PEAK: Said(
        _(
            "Your scan shows pneumonia that has made parts of your lungs dense. This does not mean "
            "that the worst is over. You need to be watched closely."
        ),
        _(
            "The scan shows pneumonia that has made parts of the lungs dense. This does not mean "
            "that the worst is over. %(name)s needs to be watched closely."
        ),
    ),
    SignedStage.ABSORPTION: Said(
        _(
            "Your scan shows pneumonia that looks to be clearing. Recovery can take weeks, "
            "so keep watching for the danger signs."
        ),
        _(
            "%(name)s's scan shows pneumonia that looks to be clearing. Recovery can take weeks, "
            "so keep watching for the danger signs."
        ),
    ),
}

# For a patient who has since been sent home, in the place of words that speak of the ward.
WAS_TREATED = _("If you have not been told what was done about it, ring us today.")
KEEP_WATCHING = _("Recovery can take weeks, so keep watching for the danger signs.")
LOOKING_BACK: dict[str, tuple[Any, Any]] = {
    Diagnosis.OEDEMA: (_("The scan showed fluid in the lungs."), WAS_TREATED),
    Diagnosis.EFFUSION: (
        _("The scan showed fluid between a lung and the chest wall."),
        WAS_TREATED,
    ),
    Diagnosis.EMBOLISM: (
        _("The scan showed a blood clot in a vessel of the lungs. This is serious."),
        WAS_TREATED,
    ),
    Diagnosis.PNEUMOTHORAX: (
        _("The scan showed air between a lung and the chest wall. This is serious."),
        WAS_TREATED,
    ),
    SignedStage.PROGRESSION: (
        _("The scan showed pneumonia that had spread within the lungs."),
        KEEP_WATCHING,
    ),
    SignedStage.PEAK: (
        _("The scan showed pneumonia that had made parts of the lungs dense."),
        KEEP_WATCHING,
    ),
}
