"""A socket hears of every change that is its own, or else it is closed."""

import asyncio

import pytest
from channels.layers import get_channel_layer
from django.utils import timezone

from backend.accounts.models import Membership
from backend.core import live
from backend.inbox import hub
from backend.inbox.listeners import Listener, issue_ticket, lapsed, listener_of


def listening_to(*groups):
    return Listener(None, "", frozenset(groups))


@pytest.fixture(autouse=True)
def layer(settings):
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    return get_channel_layer()


def test_a_full_node_refuses_and_a_socket_that_falls_behind_is_closed(settings):
    settings.MOST_SOCKETS = 2

    async def story():
        node = hub.Hub()
        assert await node.is_open()
        with (
            node.line_for(listening_to("a", "b")) as slow,
            node.line_for(listening_to("c")) as other,
        ):
            assert not await node.is_open()
            word = {"type": "changed", "topics": ["x"], "groups": ["a", "b"]}
            await get_channel_layer().group_send(live.HUBS, word)
            assert await slow.outbox.get() == "x"
            assert slow.outbox.empty()
            assert other.outbox.empty()
            for _ in range(3 * hub.MOST_UNSENT):
                slow.tell("x")
            told = [slow.outbox.get_nowait() for _ in range(slow.outbox.qsize())]
            assert told == ["x"] * hub.MOST_UNSENT + [hub.MAY_HAVE_MISSED]
        assert await node.is_open()

    asyncio.run(story())


def test_when_the_layer_goes_deaf_sockets_are_closed_and_refused_until_it_is_back(
    layer, monkeypatch
):
    for name in ("ECHO_EVERY_SECONDS", "DEAF_AFTER_SECONDS"):
        monkeypatch.setattr(hub, name, getattr(hub, name) / 50)

    async def lose(*_):
        pass

    async def story():
        node = hub.Hub()
        assert await node.is_open()
        with node.line_for(listening_to("a")) as line, monkeypatch.context() as broken:
            broken.setattr(layer, "send", lose)
            assert await line.outbox.get() == hub.MAY_HAVE_MISSED
            with node.line_for(listening_to("a")) as late:
                assert late is None
        while not await node.is_open():
            pass

    asyncio.run(story())


def test_the_minutes_check_finds_each_way_for_access_to_end(world, django_assert_num_queries):
    def by_ticket(person):
        ticket = issue_ticket(person.user.tokens.get())
        return listener_of({"query_string": f"ticket={ticket}".encode()})

    people = {name: getattr(world, name) for name in ("triage", "team", "lead", "radiologist")}
    listeners = {
        name: by_ticket(person) for name, person in (people | {"slip": world.slip()}).items()
    }
    session = world.triage.browser.session.session_key
    listeners["session"] = Listener(world.triage.user.pk, session, listeners["triage"].groups)
    with django_assert_num_queries(4):
        assert lapsed(list(listeners.values())) == set()

    Membership.objects.filter(user=world.team.user).delete()
    world.lead.user.tokens.update(revoked_at=timezone.now())
    world.clock.shift(31 * 24 * 3600)
    ended = lapsed(list(listeners.values()))
    assert {name for name, one in listeners.items() if one in ended} == {
        "team",
        "lead",
        "slip",
        "session",
    }
