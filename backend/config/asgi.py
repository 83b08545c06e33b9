import gc

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application
from django.urls import get_resolver

_django = get_asgi_application()

# Their models need Django set up.
from backend.config.body_limit import limited  # noqa: E402
from backend.inbox.socket import Updates  # noqa: E402

application = ProtocolTypeRouter({"http": limited(_django), "websocket": Updates()})

# Load every view now. What is loaded stays for good, and collecting would pause a page to check it.
get_resolver().reverse_dict  # noqa: B018
gc.freeze()
# With 10,000 sockets a full collection stops everything for a second. At the default of 700, the
# objects of requests under way keep reaching the oldest generation, and so bring one on often.
gc.set_threshold(20_000)
