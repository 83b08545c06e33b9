from typing import Any

from django import forms
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team


class TeamChoice(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        free = Count("beds", filter=Q(beds__in_service=True, beds__stay=None))
        teams = Team.objects.annotate(free_beds=free).select_related("facility").order_by("name")
        super().__init__(teams, widget=forms.RadioSelect, **options)

    def narrow(self, teams: QuerySet[Team]) -> None:
        self.queryset = self.queryset.filter(pk__in=teams)  # type: ignore[union-attr]

    def label_from_instance(self, team: Any) -> str:
        if team.is_desk:
            return _("Back to %(team)s") % {"team": team}
        return _("%(team)s (free beds: %(count)s)") % {"team": team, "count": team.free_beds}
