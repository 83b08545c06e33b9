"""What one person has to do, their handovers, and the recalls that they can see."""

from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from backend.core.errors import require
from backend.core.pages import SignedIn, listed
from backend.patients.models import Task
from backend.reports.models import Recall
from backend.staffing.models import Handover
from backend.staffing.workload import in_hand_of


def tasks_page(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    mine = Task.visible_to(user).filter(pk__in=Task.pressing().filter(owner=user))
    mine = mine.select_related("report", "lab_result").order_by("due_at", "pk")
    offers = Handover.visible_to(user).filter(answered_at=None)
    context = {
        "page": listed(request, mine),
        "offers": [(offer, in_hand_of(offer.giver, user)) for offer in offers],
    }
    return render(request, "desk/tasks.html", context)


def recalls_page(request: SignedIn) -> HttpResponse:
    require(request.user.is_clinician)
    task = Task.open().filter(recall=OuterRef("pk"))
    recalls = Recall.visible_to(request.user).filter(Exists(task), closed_at=None)
    page = listed(request, recalls.annotate(owner_name=Subquery(task.values("owner__name")[:1])))
    return render(request, "desk/recalls.html", {"page": page})
