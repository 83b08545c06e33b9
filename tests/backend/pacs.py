"""A PACS on loopback, that can be made to behave as awkward ones do."""

from contextlib import contextmanager

from pynetdicom import AE, evt
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove as Move


@contextmanager
def archive(peer, accepts, statuses=None, ssl_context=None):
    """Yields the modality of each object that it is sent. `statuses` are its answers, by that."""
    received, entity = [], AE(peer.ae_title)

    def store(event):
        received.append(event.dataset.Modality)
        return (statuses or {}).get(received[-1], 0)

    for sop_class in accepts:
        entity.add_supported_context(sop_class)
    handlers = [(evt.EVT_C_STORE, store)]
    entity.start_server((peer.host, peer.port), False, ssl_context, handlers)
    try:
        yield received
    finally:
        entity.shutdown()


@contextmanager
def moving(peer, slices, statuses):
    """It moves `slices` to a sink that gives these answers, and counts as the standard says."""
    sink, entity, answers = AE("LUNGLINE"), AE(peer.ae_title), {}

    def move(_event):
        answers.update(zip((one.SOPInstanceUID for one in slices), statuses, strict=True))
        yield server.server_address
        yield len(slices)
        yield from ((0xFF00, one) for one in slices)

    sink.add_supported_context(slices[0].SOPClassUID)
    stored = [(evt.EVT_C_STORE, lambda event: answers[event.dataset.SOPInstanceUID])]
    server = sink.start_server((peer.host, 0), block=False, evt_handlers=stored)
    entity.add_supported_context(Move)
    entity.add_requested_context(slices[0].SOPClassUID, slices[0].file_meta.TransferSyntaxUID)
    entity.start_server((peer.host, peer.port), False, evt_handlers=[(evt.EVT_C_MOVE, move)])
    try:
        yield
    finally:
        entity.shutdown()
        sink.shutdown()
