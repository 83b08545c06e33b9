"""What an episode's medicines come to: on the chart, on a sheet, and for going home."""

from collections import defaultdict
from collections.abc import Iterator

from django.utils.translation import gettext as _

from backend.core.folding import folded_words
from backend.core.text import united
from backend.patients.models import Episode
from backend.ward.models import Medicine


class MedicineList:
    """Lines with one name are one medicine, so one that was stopped and restarted is continued."""

    def __init__(self, episode: Episode) -> None:
        self._by_name: dict[str, list[Medicine]] = defaultdict(list)
        for line in episode.medicines.all():
            if line.struck_out_at is None:
                self._by_name[_name_key(line.name)].append(line)
        lines = [line for _name, lines in sorted(self._by_name.items()) for line in lines]
        self.running = [line for line in lines if line.is_running]
        self.stopped = [line for line in lines if not line.is_running]

    def running_as(self, name: str) -> list[Medicine]:
        return [line for line in self._by_name.get(_name_key(name), ()) if line.is_running]

    @property
    def doubled(self) -> list[Medicine]:
        """Those on more than one line, which may be meant, or may come of a merge."""
        return [line for line in self.running if len(self.running_as(line.name)) > 1]

    @property
    def unchecked(self) -> list[Medicine]:
        return [line for line in self.running if line.needs_allergy_check]

    def for_staff(self) -> str:
        """Those that run, and the patient's usual ones that have been stopped."""
        doubt = _("NOT CHECKED against the latest allergies")
        lines = [
            _noted(line.label, line.period, doubt if line.needs_allergy_check else "")
            for line in self.running
        ]
        stopped = (_noted(line.label, line.period) for line in self._given_up())
        return united(*lines, *(_("Stopped: %(medicine)s") % {"medicine": one} for one in stopped))

    def for_home(self) -> str:
        """What to continue, what has changed, what is new and what to stop, in that order."""
        same, changed, new = [], [], []
        for line in self.running:
            before = self._usual(line.name)
            words = {"medicine": _noted(line.label, line.still_to_come)}
            if not before:
                new.append(_("New: %(medicine)s") % words)
            elif _doses(before) == _doses(self.running_as(line.name)):
                same.append(_("Continue: %(medicine)s") % words)
            else:
                words["dose"] = "; ".join(one.dose for one in before)
                changed.append(_("Changed: %(medicine)s. Before, it was %(dose)s") % words)
        stop = (_("Stop: %(medicine)s") % {"medicine": line.name} for line in self._given_up())
        return united(*same, *changed, *new, *stop)

    def _usual(self, name: str) -> list[Medicine]:
        return [line for line in self._by_name[_name_key(name)] if line.is_usual]

    def _given_up(self) -> Iterator[Medicine]:
        """The last line of each usual medicine of which none runs."""
        for *_earlier, last in self._by_name.values():
            if self._usual(last.name) and not self.running_as(last.name):
                yield last


def _name_key(name: str) -> str:
    return " ".join(folded_words(name)) or name


def _doses(lines: list[Medicine]) -> set[str]:
    """Not folded, since 1.5 mg is not 15 mg."""
    return {"".join(line.dose.casefold().split()) for line in lines}


def _noted(words: str, *notes: str) -> str:
    return f"{words} ({'; '.join(filter(None, notes))})" if any(notes) else words
