from backend.accounts.models import User
from backend.patients.access import require_writable
from backend.patients.changes import changing
from backend.patients.models import Episode
from backend.ward.events import FamilyUpdated, NoteWritten
from backend.ward.models import Note


def note_write(actor: User, episode: Episode, *, text: str, is_for_family: bool = False) -> Note:
    """Add a note. With `is_for_family`, the patient and their carers see it at once.

    For those who look after the patient, in an open episode or during monitoring at home.
    """
    with changing(episode, actor) as change:
        require_writable(actor, episode)
        note = episode.notes.create(author=actor, text=text, is_for_family=is_for_family)
        change.happened((FamilyUpdated if is_for_family else NoteWritten)(note))
    return note
