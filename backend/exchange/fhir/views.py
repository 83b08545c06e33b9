"""FHIR's endpoints: read, search, create, a referral's $everything, and the capabilities."""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from importlib.metadata import version
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import Http404, QueryDict
from django.urls import path, re_path, reverse
from django.utils import timezone, translation
from drf_spectacular.utils import extend_schema
from rest_framework import renderers, views
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.permissions import AllowAny
from rest_framework.response import Response

from backend.audit.trail import LISTED, READ, record_reads
from backend.core.errors import require
from backend.core.paging import Keyed, sealed, unsealed
from backend.core.repeats import attempting
from backend.exchange.fhir import care, observations
from backend.exchange.fhir.catalogue import CATALOGUE, Source
from backend.exchange.fhir.elements import Json, attachments_of, tidy
from backend.exchange.fhir.given import Given, Unprocessable, resource_given
from backend.exchange.fhir.taking_observations import observation_take, sign_of
from backend.exchange.fhir.taking_patients import patient_take
from backend.patients.access import is_triage
from backend.patients.numbers import Number
from backend.referrals.models import Referral

PAGE, MOST_IN_PAGE, MOST_VALUES = 50, 500, 50
PAGING = ("_count", "_key", "_format")
ISSUES = {400: "invalid", 401: "login", 403: "forbidden", 404: "not-found", 429: "throttled"}
ISSUES |= {409: "conflict", 412: "multiple-matches", 422: "business-rule"}
WRITES = dict.fromkeys(("Patient", "Observation"), ("create",))
CONDITIONS = {"Patient": {"conditionalCreate": True, "conditionalUpdate": True}}


class FhirJson(renderers.JSONRenderer):
    media_type = "application/fhir+json"


class FhirJsonParser(JSONParser):
    media_type = FhirJson.media_type


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Any, offered: Any, suffix: Any = None) -> Any:
        return offered[0], offered[0].media_type


@extend_schema(exclude=True)  # The CapabilityStatement describes these.
class FhirView(views.APIView):
    renderer_classes = [FhirJson]
    content_negotiation_class: Any = AlwaysJson

    def dispatch(self, *args: Any, **kwargs: Any) -> Any:
        with translation.override("en"):  # One record must read the same to every system.
            return super().dispatch(*args, **kwargs)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, ValidationError):
            exc = Unprocessable(" ".join(exc.messages))
        response = super().handle_exception(exc)
        issue = {"severity": "error", "code": ISSUES.get(response.status_code, "not-supported")}
        issues = [issue | {"diagnostics": str(response.data["detail"])}]
        response.data = {"resourceType": "OperationOutcome", "issue": issues}
        return response

    def built(self, source: Source, rows: Iterable[Any], action: str = READ) -> list[Json]:
        rows = list(rows)
        record_reads(self.request.user, rows, action)  # type: ignore[arg-type]
        resources = list(map(source.build, rows))
        for attachment in (one for resource in resources for one in attachments_of(resource)):
            if "url" in attachment:  # A client would resolve a path against /fhir/.
                attachment["url"] = self.request.build_absolute_uri(attachment["url"])
        return resources

    def entries(self, resources: list[Json]) -> list[Json]:
        base = self.request.build_absolute_uri(reverse("api:fhir-metadata")).rpartition("/")[0]
        return [
            {"fullUrl": f"{base}/{one['resourceType']}/{one['id']}", "resource": one}
            for one in resources
        ]


class Read(FhirView):
    def get(self, request: Any, kind: str, id_: str) -> Response:
        for source in CATALOGUE[kind]:
            rows = source.rows(request.user).filter(source.parameters["_id"].condition(id_))
            for found in self.built(source, rows[:1]):
                return Response(found)
        raise Http404


class Searching(FhirView):
    def search(self, request: Any, kind: str, query: QueryDict) -> Response:
        self.query, base = query, reverse("api:fhir-search", args=[kind])
        count = min(self.number("_count", PAGE), MOST_IN_PAGE)
        first, key = unsealed(base, given) if (given := query.get("_key")) else (0, None)
        total, found, following, has_more = 0, list[Json](), "", False
        for number, source in enumerate(CATALOGUE[kind]):
            total += (matches := (rows := self.matching(source)).count())
            if not (matches and count) or number < first or has_more:
                continue
            keyed, room = Keyed(rows), count - len(found)
            page = list(keyed.after(key if number == first else None)[: room + 1])
            has_more, page = len(page) > room, page[:room]
            found += self.built(source, page, LISTED)
            if page:
                following = sealed(base, number, keyed.key_of(page[-1]))
        pages = {"self": query}
        if has_more:
            pages["next"] = query.copy()
            pages["next"]["_key"] = following
        links = [
            {"relation": name, "url": request.build_absolute_uri(f"{base}?{page.urlencode()}")}
            for name, page in pages.items()
        ]
        entries = [entry | {"search": {"mode": "match"}} for entry in self.entries(found)]
        return Response(_bundle("searchset", total=total, link=links, entry=entries))

    def matching(self, source: Source) -> QuerySet[Any]:
        """An unknown parameter is refused: ignoring it could return other patients' records."""
        conditions = []
        for name, values in self.query.lists():
            if name in PAGING:
                continue
            if name not in source.parameters:
                raise ParseError(f"Search by {', '.join(source.parameters)}; not by {name!r}.")
            conditions += [[(name, v) for v in value.split(",")] for value in values if value]
        if sum(map(len, conditions)) > MOST_VALUES:
            raise ParseError(f"A search may have {MOST_VALUES} values.")
        rows = source.rows(self.request.user)  # type: ignore[arg-type]
        for options in conditions:
            each = (source.parameters[name].condition(value) for name, value in options)
            rows = rows.filter(reduce(operator.or_, each))
        return rows.order_by("-created_at")

    def number(self, name: str, default: int) -> int:
        text = self.query.get(name, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise ParseError(f"{name} is a whole number.")
        return int(text)


class Search(Searching):
    def get(self, request: Any, kind: str) -> Response:
        return self.search(request, kind, request.query_params)


class Writable(Search):
    parser_classes = [FhirJsonParser, JSONParser]

    def once(
        self, change: Callable[[], tuple[Any, bool]], build: Callable[[Any], Json]
    ) -> Response:
        """Run `change`, which gives a row and whether it is new, once for each Idempotency-Key."""
        request: Any = self.request
        with attempting(request, [request.data, request.query_params.urlencode()]) as attempt:
            if attempt.is_repeat:
                row, is_new = attempt.earlier_result(request.user), False
            else:
                row, is_new = change()
                attempt.succeed(row)
        if row is None:
            raise Http404
        row.refresh_from_db()
        record_reads(request.user, [row])
        (entry,) = self.entries([build(row)])
        return Response(
            entry["resource"], 201 if is_new else 200, headers={"Location": entry["fullUrl"]}
        )


class Patients(Writable):
    def post(self, request: Any, kind: str) -> Response:
        condition = request.headers.get("If-None-Exist")
        return self.take(QueryDict(condition) if condition else None, updates=False)

    def put(self, request: Any, kind: str) -> Response:
        return self.take(request.query_params, updates=True)

    def take(self, condition: QueryDict | None, *, updates: bool) -> Response:
        request: Any = self.request
        require(is_triage(request.user))
        take = partial(
            patient_take,
            request.user,
            resource_given(request.data, "Patient"),
            sought=None if condition is None else _identifier_in(condition),
            updates=updates,
            is_different_person=request.query_params.get("is_different_person") == "true",
        )
        return self.once(take, care.patient)


class Observations(Writable):
    def post(self, request: Any, kind: str) -> Response:
        require(request.user.is_clinician)
        given, began_at = resource_given(request.data, "Observation"), timezone.now()
        sign = sign_of(given)

        def take() -> tuple[Any, bool]:
            row = observation_take(request.user, given)
            return row, row.created_at >= began_at

        build: Any = partial(observations.vital_sign, sign) if sign else observations.lab_result
        return self.once(take, build)


class PostedSearch(Searching):
    """For a name that should stay out of addresses. Parameters may be in either place."""

    parser_classes = [FormParser]

    def post(self, request: Any, kind: str) -> Response:
        query = request.query_params.copy()
        query.update(request.data)
        return self.search(request, kind, query)


class Everything(FhirView):
    """The referral with its patient, its teams and all that is known in its episode."""

    def get(self, request: Any, pk: UUID) -> Response:
        sheets = list(Referral.visible_to(request.user).filter(request_id=pk))
        if not sheets:
            raise Http404
        in_episode = Q(episode=sheets[0].episode_id)
        wanted = {
            "ServiceRequest": Q(request_id=pk),
            "Task": Q(request_id=pk),
            "Patient": Q(pk=sheets[0].patient_pk),
            "CareTeam": Q(pk__in=[sheet.team_id for sheet in sheets]),
            **dict.fromkeys(("Observation", "ImagingStudy", "DiagnosticReport"), in_episode),
        }
        found = [
            one
            for kind, condition in wanted.items()
            for source in (CATALOGUE[kind] if condition is in_episode else CATALOGUE[kind][:1])
            for one in self.built(source, source.rows(request.user).filter(condition))
        ]
        ct_requests = CATALOGUE["ServiceRequest"][1]  # The reports point to them.
        found += self.built(ct_requests, ct_requests.rows(request.user).filter(in_episode))
        return Response(_bundle("collection", entry=self.entries(found)))


class Capabilities(FhirView):
    permission_classes = [AllowAny]

    def get(self, request: Any) -> Response:
        resources = [
            {
                "type": kind,
                "interaction": [
                    {"code": one} for one in ("read", "search-type", *WRITES.get(kind, ()))
                ],
                **CONDITIONS.get(kind, {}),
                "searchParam": [
                    {"name": name, "type": parameter.type}
                    for name, parameter in sources[0].parameters.items()
                ],
            }
            for kind, sources in CATALOGUE.items()
        ]
        security = {"description": "Send a Lungline API token as `Authorization: Bearer TOKEN`."}
        return Response(
            {
                "resourceType": "CapabilityStatement",
                "status": "active",
                "date": timezone.localdate().isoformat(),
                "kind": "instance",
                "software": {"name": "Lungline", "version": version("lungline")},
                "implementation": {
                    "description": "Lungline",
                    "url": request.build_absolute_uri("."),
                },
                "fhirVersion": "4.0.1",
                "format": ["json"],
                "rest": [{"mode": "server", "security": security, "resource": resources}],
            }
        )


def _identifier_in(condition: QueryDict) -> Number:
    values = condition.getlist("identifier")
    others = condition.keys() - {"identifier", "is_different_person", "_format"}
    if others or len(values) != 1 or "," in values[0]:
        raise ParseError("The condition must be one identifier: identifier=SYSTEM|VALUE.")
    system, _, value = Given(values[0], "identifier").text.rpartition("|")
    return Number(system, value)


def _bundle(kind: str, **elements: Any) -> Json:
    bundle = {"resourceType": "Bundle", "type": kind, "timestamp": timezone.now(), **elements}
    return dict(tidy(bundle))


KIND = f"(?P<kind>{'|'.join(CATALOGUE)})"

urlpatterns = [
    path("metadata", Capabilities.as_view(), name="fhir-metadata"),
    path("ServiceRequest/<uuid:pk>/$everything", Everything.as_view(), name="fhir-everything"),
    re_path(f"^{KIND}/_search$", PostedSearch.as_view(), name="fhir-posted-search"),
    re_path("^(?P<kind>Patient)/?$", Patients.as_view(), name="fhir-patients"),
    re_path("^(?P<kind>Observation)/?$", Observations.as_view(), name="fhir-observations"),
    re_path(f"^{KIND}/?$", Search.as_view(), name="fhir-search"),
    re_path(f"^{KIND}/(?P<id_>[A-Za-z0-9.-]{{1,64}})$", Read.as_view(), name="fhir-read"),
]
