from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.patients.models import Episode


class Handover(Record):
    """An offer to a colleague of all of someone's patients, tasks and referrals."""

    giver = models.ForeignKey(User, models.PROTECT, related_name="+")
    taker = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("colleague"))
    # Those that the giver had at the offer and, once it is accepted, those that moved
    episodes = models.ManyToManyField(Episode, related_name="+")
    answered_at = models.DateTimeField(null=True)
    is_accepted = models.BooleanField(default=False)

    class Meta:
        db_table = "pathway_handover"
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(answered_at=None), name="offers")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["giver"], condition=models.Q(answered_at=None), name="one_offer_each"
            )
        ]

    def __str__(self) -> str:
        return f"{self.giver} → {self.taker}"

    def get_absolute_url(self) -> str:
        return reverse("tasks")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Handover"]:
        handovers = cls._default_manager.select_related("giver", "taker")
        return handovers.filter(models.Q(giver=user) | models.Q(taker=user))
