"""A second port, on which the same browser is another device: the patient's phone.

A browser keeps storage and service workers apart by port, but sends the same cookies to every port
of a host. So on the phone's port each cookie goes by another name.
"""

from typing import Any

from django.http import HttpRequest

PREFIX = b"phone-"
SHARED = b"csrftoken="  # Scripts read it by this name, so both devices use the same one.

Headers = list[tuple[bytes, bytes]]


def with_phone(application: Any, *, phone_port: int) -> Any:
    """Wrap an ASGI application that is served on `phone_port` as well as on its own."""

    async def route(scope: Any, receive: Any, send: Any) -> None:
        async def send_to_phone(message: Any) -> None:
            if "headers" in message:
                message = message | {"headers": _renaming_cookies(message["headers"])}
            await send(message)

        scope = scope | {"phone_port": phone_port}
        if scope["server"][1] == phone_port:
            scope["headers"] = _with_phones_cookies(scope["headers"])
            await application(scope, receive, send_to_phone)
        else:
            await application(scope, receive, send)

    return route


def phone_origin(request: Any) -> str:
    host = request.get_host().rpartition(":")[0] or request.get_host()
    return f"http://{host}:{request.scope['phone_port']}"


def is_from_phone(request: HttpRequest) -> bool:
    scope = getattr(request, "scope", {})
    return "phone_port" in scope and scope["server"][1] == scope["phone_port"]


def _with_phones_cookies(headers: Headers) -> Headers:
    sent = b";".join(value for name, value in headers if name == b"cookie")
    cookies = (cookie.strip() for cookie in sent.split(b";"))
    own = [one.removeprefix(PREFIX) for one in cookies if one.startswith((PREFIX, SHARED))]
    return [*(header for header in headers if header[0] != b"cookie"), (b"cookie", b"; ".join(own))]


def _renaming_cookies(headers: Headers) -> Headers:
    """The phone may not set the shared cookie, or its sign-in would void the other's open forms."""
    others = [header for header in headers if header[0].lower() != b"set-cookie"]
    cookies = [value.strip() for name, value in headers if name.lower() == b"set-cookie"]
    return others + [(b"set-cookie", PREFIX + one) for one in cookies if not one.startswith(SHARED)]
