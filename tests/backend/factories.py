"""Records for a test's set-up, made with no request. Clinical ones come through their services."""

from datetime import date

import factory
from factory.django import DjangoModelFactory

from backend.accounts.models import Facility, Membership, Team, User
from backend.patients.identity import patient_register
from backend.patients.models import Episode, Sex
from backend.scans.models import Scan
from backend.scans.uploads import upload_append, upload_start
from backend.ward.models import Bed

PASSWORD = "correct horse battery"


class FacilityFactory(DjangoModelFactory):
    class Meta:
        model = Facility

    name = factory.Sequence("Facility {}".format)
    issuer = factory.SelfAttribute("name")
    time_zone = "UTC"
    phone = "555 0100"
    emergency_number = "112"


class TeamFactory(DjangoModelFactory):
    class Meta:
        model = Team

    facility = factory.SubFactory(FacilityFactory)
    name = factory.Sequence("Team {}".format)
    phone = "555 0109"


class BedFactory(DjangoModelFactory):
    class Meta:
        model = Bed

    team = factory.SubFactory(TeamFactory)
    name = factory.Sequence("B{}".format)
    kind = "ward"


class UserFactory(DjangoModelFactory):
    """With `team`, a member of it, whose duties are given as `team__on_call` and so on."""

    class Meta:
        model = User
        skip_postgeneration_save = True

    username = factory.Sequence("user{}".format)
    name = factory.LazyAttribute(lambda user: f"{user.username} (fictional)")
    password = factory.django.Password(PASSWORD)
    role = "triage"

    @factory.post_generation
    def team(self, _create, team, **duties):
        if team:
            Membership.objects.create(team=team, user=self, **duties)


class EpisodeFactory(factory.Factory):
    """A new patient's first. `actor` registers them, and the rest is who they are."""

    class Meta:
        model = Episode

    record_number = ""
    family_name = factory.LazyFunction(lambda: f"Fictional{Episode.objects.count():03}")
    birth_date = date(1970, 5, 17)
    sex = Sex.UNKNOWN

    @classmethod
    def _create(cls, model, *, actor, birth_date, **details):
        born = date.fromisoformat(str(birth_date))
        return model.objects.get(patient=patient_register(actor, birth_date=born, **details))


class ScanFactory(factory.Factory):
    """One that `actor` has just sent for `episode`, and that waits to be analysed."""

    class Meta:
        model = Scan

    content = b"scan"

    @classmethod
    def _create(cls, model, *, actor, episode, content):
        upload = upload_start(actor, episode, files=[{"name": "scan.zip", "size": len(content)}])
        return model.objects.get(upload=upload_append(actor, upload, offset=0, data=content))
