"""What `lungline demo` changes. No other command reads this, so none has the page of roles."""

from backend.config.settings import *  # noqa: F403
from backend.config.settings import PUBLIC_URL, TEMPLATES

ROOT_URLCONF = "backend.config.demo_urls"
REQUIRE_TOTP = False
TEMPLATES[0]["OPTIONS"]["context_processors"].append("backend.demo.pages.demo_context")  # type: ignore[index]
if not PUBLIC_URL:  # "Start here" shows two people's pages side by side, each from its own port.
    _HERE = "http://127.0.0.1:* http://localhost:*"
    FRAMING_POLICY = f"frame-src {_HERE}; frame-ancestors {_HERE}"
