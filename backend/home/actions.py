from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action
from backend.core.fields import field_of
from backend.home import readings
from backend.home.models import HomeReading
from backend.patients.responsibility import answers_for


class AnswerHomeReading(Action):
    model, slug, title = HomeReading, "answer", _("Record what was done")
    service, permitted = readings.home_reading_answer, readings.may_answer

    answer = field_of(HomeReading, "answer", required=True)

    @classmethod
    def may_be_late(cls, actor: Any, subject: HomeReading) -> bool:
        return answers_for(actor, subject.episode)
