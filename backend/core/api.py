"""What endpoints share: lists limited to what the user may see, and actions."""

import json
from collections.abc import Callable
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models import ForeignKey, QuerySet
from django.http import QueryDict
from django.urls import URLPattern, path
from django.utils import translation
from django_filters.rest_framework import DjangoFilterBackend, FilterSet, UUIDFilter
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    extend_schema,
    inline_serializer,
)
from rest_framework import serializers, views, viewsets
from rest_framework.decorators import api_view, renderer_classes
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from backend.audit.trail import LISTED, record_reads
from backend.core.actions import Action
from backend.core.editing import Edit
from backend.core.errors import Conflict, KeyReused, require
from backend.core.models import Record
from backend.core.pages import find_among
from backend.core.repeats import HEADER, attempting
from backend.core.typed_values import TAKE_MANY

REFUSALS = {
    400: OpenApiResponse(description="Messages by field; `__all__` for the whole request."),
    403: OpenApiResponse(description="Not this user's to do."),
    404: OpenApiResponse(description="No such record, or not one that this user may see."),
    409: OpenApiResponse(description="The record has changed. Read it again."),
    422: OpenApiResponse(description="The idempotency key was used for another request."),
}
IDEMPOTENCY_KEY = OpenApiParameter(
    HEADER, location="header", description="A repeat with the same key changes nothing."
)


class IdFilters(FilterSet):
    """A foreign key is matched as a bare id, so no answer tells whether a hidden record exists."""

    FILTER_DEFAULTS = {ForeignKey: {"filter_class": UUIDFilter}}


class IdFilterBackend(DjangoFilterBackend):
    filterset_base = IdFilters


class VisibleViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    """List and detail of whatever `visible_to` allows, audited."""

    serializer_class: Any
    lookup_value_converter = "uuid"
    related: ClassVar[tuple[str, ...]] = ()  # Joined, so that a list's queries do not grow
    prefetched: ClassVar[tuple[str, ...]] = ()
    filterset_fields: ClassVar[tuple[str, ...]] = ()  # Foreign keys that narrow a list
    filter_backends = [IdFilterBackend]

    def get_queryset(self) -> QuerySet[Any]:
        model: type[Record] = self.serializer_class.Meta.model
        if getattr(self, "swagger_fake_view", False):
            return model._default_manager.none()
        visible = model.visible_to(self.request.user).prefetch_related(*self.prefetched)
        return visible.select_related(*self.related) if self.related else visible

    def get_object(self) -> Any:
        found = super().get_object()
        record_reads(self.request.user, [found])  # type: ignore[arg-type]
        return found

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        record_reads(self.request.user, page or [], LISTED)  # type: ignore[arg-type]
        return page


def collection(views: type[VisibleViewSet]) -> list[Any]:
    model = views.serializer_class.Meta.model
    router = SimpleRouter(use_regex_path=False)
    router.register(model.collection(), views, basename=model._meta.model_name)
    return list(router.urls)


def action_endpoint(action: type[Action], returns: Any = None) -> URLPattern:
    """POST to the same path as the action's page. `returns` serialises the service's result."""
    return path(action.route(), _action_view(action, returns), name=action.route_name())


def creation(action: type[Action], returns: Any) -> Any:
    """The `create` method of a view set."""

    @_documented(action, returns, status=201)
    def create(self: Any, request: Request) -> Response:
        return _run(action, returns, request, pk=None, status=201)

    return create


class JsonErrors(JSONRenderer):
    media_type = "*/*"  # Or a client that accepts only files would be refused.


def serves(media_type: str, *parameters: Any) -> Callable[[Any], Any]:
    """Makes a function a GET endpoint that answers with a file."""
    responses = {(200, media_type): OpenApiTypes.BINARY}
    document = extend_schema(parameters=list(parameters), responses=responses)
    return lambda view: document(api_view(["GET"])(renderer_classes([JsonErrors])(view)))


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        return Response({"detail": str(error)}, status=409)
    if isinstance(error, KeyReused):
        return Response({"detail": f"This {HEADER} was used for another request."}, status=422)
    if isinstance(error, BadRequest):
        error = ParseError(str(error))
    if isinstance(error, DjangoValidationError):
        error = ValidationError(_messages(error))
    if isinstance(error, RecursionError):
        error = ParseError("The JSON is nested too deeply.")
    return views.exception_handler(error, context)


def _messages(error: DjangoValidationError) -> dict[str, list[str]]:
    return error.message_dict if hasattr(error, "error_dict") else {"__all__": error.messages}


def _action_view(action: type[Action], returns: Any) -> Any:
    status = 200 if returns else 204

    class ActionView(views.APIView):
        parser_classes = [MultiPartParser if action.takes_files() else JSONParser]

        @_documented(action, returns, status)
        def post(self, request: Request, pk: UUID | None = None) -> Response:
            return _run(action, returns, request, pk, status)

    return ActionView.as_view()


def once(request: Any, change: Callable[[], Any], returns: Any, status: int = 200) -> Response:
    """Answer a POST with the result of `change`, which a repeat of the request does not run."""
    with attempting(request, _fields_sent(request)) as attempt:
        if attempt.is_repeat:
            result = attempt.earlier_result(request.user)
        else:
            attempt.succeed(result := change())
    if returns and result is None:  # A repeat, of something that the user can no longer see
        return Response({"id": attempt.receipt.result_id}, status=status)
    return Response(returns and returns(result, context={"request": request}).data, status=status)


def _run(
    action: type[Action], returns: Any, request: Request, pk: UUID | None, status: int
) -> Response:
    def perform() -> Any:
        subject = find_among(action.subjects(request.user), request.user, pk) if pk else None
        require(action.is_allowed(request.user, subject, posting=True))
        data = _as_form_data(action(actor=request.user, subject=subject), _fields_sent(request))
        form = action(data, request.FILES, actor=request.user, subject=subject)
        result = form.perform()
        if form.conflict:
            raise form.conflict
        if form.errors:
            raise ValidationError(
                {name: list(map(str, errors)) for name, errors in form.errors.items()}
            )
        return result

    if action.changes_nothing:
        return Response(returns(perform(), context={"request": request}).data)
    return once(request, perform, returns, status)


def _fields_sent(request: Any) -> Any:
    """The request's JSON object or, for an upload, its fields other than files."""
    return request.POST.dict() if isinstance(request.data, QueryDict) else request.data


def _as_form_data(blank: Action, given: Any) -> QueryDict:
    if not isinstance(given, dict):
        raise ParseError("Send a JSON object.")
    defaults, data, problems = blank.api_defaults(), QueryDict(mutable=True), {}
    for name, value in (defaults | given).items():
        try:
            if name not in defaults:
                raise ValidationError("No such field.")
            if name in given:
                values = _as_typed(blank.fields[name], value)
            else:
                values = value if isinstance(value, list) else [value]
            if texts := [str(one) for one in values if one is not None]:
                data.setlist(name, texts)
        except ValidationError as error:
            problems[ascii(name)[1:-1]] = error.detail
    if problems:
        raise ValidationError(problems)
    return data


def _as_typed(field: forms.Field, value: Any) -> list[Any]:
    """What a page would have posted for a value in JSON."""
    if isinstance(field, forms.BooleanField):  # A checkbox would read 0, "no" and "off" as ticked.
        may_be_unknown = isinstance(field, forms.NullBooleanField)
        return [serializers.BooleanField(allow_null=may_be_unknown).run_validation(value)]
    if isinstance(field, forms.JSONField):
        return [json.dumps(value)]
    takes_many = isinstance(field, TAKE_MANY) and isinstance(value, list)
    values = value if takes_many else [value]
    if any(isinstance(one, dict | list) or not _is_unicode(str(one)) for one in values):
        raise ValidationError("Send text, a number, true or false.")
    return list(values)


def _is_unicode(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which no database will store."""
    return not any("\ud800" <= letter <= "\udfff" for letter in text)


def _documented(action: type[Action], returns: Any, status: int) -> Any:
    with translation.override(None):
        fields = {name: _schema_field(action, name) for name in action.base_fields}
        return extend_schema(
            summary=str(action.title),
            description=str(action.intro) or None,
            request=inline_serializer(action.__name__, fields) if fields else None,
            parameters=[IDEMPOTENCY_KEY],
            responses={status: returns, **REFUSALS},
        )


def _schema_field(action: type[Action], name: str) -> serializers.Field[Any, Any, Any, Any]:
    field = action.base_fields[name]
    has_default = field.initial is not None or (issubclass(action, Edit) and name != "version")
    options: dict[str, Any] = {
        "required": field.required and not has_default,
        "help_text": ". ".join(str(text) for text in (field.label, field.help_text) if text),
    }
    if isinstance(field, forms.ModelMultipleChoiceField):
        return serializers.ListField(child=serializers.UUIDField(), **options)
    if isinstance(field, forms.ModelChoiceField):
        return serializers.UUIDField(**options)
    if choices := [value for value, _ in getattr(field, "choices", ()) if value]:
        if isinstance(field, TAKE_MANY):
            return serializers.ListField(child=serializers.ChoiceField(choices), **options)
        return serializers.ChoiceField(choices, **options)
    for form_type, schema_type in (
        (forms.BooleanField, serializers.BooleanField),
        (forms.JSONField, serializers.JSONField),
        (forms.FileField, serializers.FileField),
        (forms.DateTimeField, serializers.DateTimeField),
        (forms.DateField, serializers.DateField),
        (forms.DecimalField, serializers.FloatField),
        (forms.IntegerField, serializers.IntegerField),
    ):
        if isinstance(field, form_type):
            return schema_type(**options)
    return serializers.CharField(max_length=getattr(field, "max_length", None), **options)
