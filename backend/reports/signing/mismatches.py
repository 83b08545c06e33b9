"""Where a report's words and its diagnoses disagree. Each gives a question, or nothing."""

import re
from collections.abc import Collection

from django.utils.translation import gettext as _

from backend.core.text import lines_of, united
from backend.reports.diagnoses import CLEAR, PNEUMONIAS, SUSPECTED, Diagnosis, gravest_first
from backend.reports.drafting import Text, drafted_text, normal_text
from backend.reports.models import Report
from backend.scans.models import Scan

# No model looks for these, so the drafted findings never describe them.
NOT_DRAFTED = (*SUSPECTED, Diagnosis.NODULE)
# In English or Spanish. It only prompts a question, so "no mass" may match too.
OF_CANCER = re.compile(
    r"\b(c[aá]ncer\w*|\w*carcinom\w*|malign\w*|tumou?r\w*|neopl\w*|met[aá]st\w*|mass(es)?|masas?)\b",
    re.IGNORECASE,
)


def unticked_cancer(text: Text, chosen: Collection[str], last: Report | None) -> str:
    """Ask if new words speak of cancer, but it is not ticked. Lists and recalls go by the tick."""
    known = [*normal_text(), *(getattr(last, name, "") for name in Text._fields)]
    word = OF_CANCER.search(united(*text, without=known))
    if not (word and chosen) or Diagnosis.SUSPECTED_CANCER in chosen:
        return ""
    question = _("The report says “%(word)s”, but Suspected cancer is not ticked. Is that meant?")
    return question % {"word": word[0]}


def untouched_denial(text: Text, chosen: Collection[str], last: Report | None, scan: Scan) -> str:
    """Ask if the normal or drafted text is unchanged, and denies a newly ticked diagnosis."""
    added = gravest_first(set(chosen) - {*CLEAR, *(last.diagnoses if last else ())})
    pairs = zip(text, normal_text(), strict=True)
    words = [part for part, normal in pairs if lines_of(part) == lines_of(normal)]
    if not words and lines_of(text.findings) == lines_of(drafted_text(scan.draft_result).findings):
        unseen = NOT_DRAFTED if scan.gist and scan.gist["kind"] else (*NOT_DRAFTED, *PNEUMONIAS)
        added, words = [one for one in added if one in unseen], [text.findings]
    if not (added and any(words)):
        return ""
    question = _(
        "The diagnosis is “%(diagnosis)s”, but the report still says: “%(words)s” Is that meant?"
    )
    said = " ".join(lines_of("\n".join(words)))
    return question % {"diagnosis": Diagnosis(added[0]).label, "words": said}
