from django.db import models


class Heartbeat(models.Model):
    """When any process last did this duty."""

    duty = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.duty


class LostFile(models.Model):
    """A file that a record points to, and that was not in the store when last looked for."""

    name = models.CharField(max_length=200, primary_key=True)

    def __str__(self) -> str:
        return self.name
