import sys


def test_printing_never_loads_the_typesetter_into_the_web_process(world):
    """Typst keeps what it has laid out, so a process that printed for itself would only grow."""
    assert "Handover sheet" in world.team.pdf("ward.pdf")
    assert "typst" not in sys.modules
