"""A letter's medicines are drafted in the writer's language, and read in the patient's."""

from copy import copy

from django.conf import settings
from django.utils import translation

from backend.home.models import Letter
from backend.ward.medicine_list import MedicineList


def in_readers_language(letter: Letter) -> Letter:
    """A copy to show, never to save, with each drafted line of medicines in the active language.

    A line that the writer typed or changed stays as it is, since we cannot be sure what it means.
    """
    if not letter.medicines:
        return letter
    medicines = MedicineList(letter.episode)
    wanted = medicines.for_home().splitlines()
    translated: dict[str, str] = {}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            drafted = medicines.for_home().splitlines()
        if len(drafted) == len(wanted):
            translated.update(zip(drafted, wanted, strict=True))
    shown = copy(letter)
    lines = letter.medicines.splitlines()
    shown.medicines = "\n".join(translated.get(line.strip(), line) for line in lines)
    return shown
