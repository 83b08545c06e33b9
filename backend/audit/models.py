from django.db import models
from django.utils import timezone


class AuditEntry(models.Model):
    """One read or write. Triggers in the database refuse to change or delete it.

    It points to people and records by opaque ids alone, so it outlives them.
    """

    at = models.DateTimeField(default=timezone.now)
    actor_id = models.UUIDField(null=True)  # None for the system itself
    actor_name = models.CharField(max_length=150)
    action = models.CharField(max_length=40)
    kind = models.CharField(max_length=40)
    object_id = models.UUIDField()
    patient_id = models.UUIDField(null=True)
    emergency = models.BooleanField(default=False)

    class Meta:
        db_table = "audit_event"
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["patient_id", "actor_id", "at"]),
            models.Index(fields=["id"], condition=models.Q(emergency=True), name="audit_emergency"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.kind} {self.object_id}"
