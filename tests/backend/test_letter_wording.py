from django.utils import timezone
from django.utils.formats import localize


def printed(world, language, reader=None):
    letter = world.episode.letters.get()
    return (reader or world.triage).pdf(f"letters/{letter.pk}.pdf?language={language}")


def test_drafted_medicines_are_in_the_readers_language_and_typed_ones_stay_as_typed(world):
    patient, path = world.slip(), f"episodes/{world.episode.pk}/medicines/"
    world.triage.post(path, name="Statin", dose="1 mg", is_usual=True, allergies="None known")
    written = "Continue: Statin, 1 mg\nStop: smoking"
    world.discharge(medicines=written)

    patient.browser.post("/language/", {"language": "es"})
    for spanish in (printed(world, "es"), patient.page("/my/")):
        assert "Siga con: Statin, 1 mg" in spanish
        assert "Continue:" not in spanish
        assert "Stop: smoking" in spanish
    assert "Continue: Statin, 1 mg" in printed(world, "en")
    assert world.episode.letters.get().medicines == written


def test_the_limits_are_sentences_and_no_heading_comes_twice(world):
    world.discharge(low_systolic=95, high_systolic=180, high_weight_kg="82.5")
    english = printed(world, "en")
    assert "Get medical help today if the upper number is 95 or less." in english
    assert "Get medical help today if the upper number is 180 or more." in english
    assert "Get medical help today if you weigh 82.5 kg or more." in english
    assert "kg or less" not in english
    assert printed(world, "es").count("Si empeora") == 1


def test_a_letter_has_the_patients_dates_wherever_it_is_printed(world):
    world.admit()
    world.wait_until(22, days=2)  # The team at North is already in the next day.
    world.discharge(by=world.team)
    went_home = localize(timezone.localdate(timezone=world.home.zone))
    assert f"\N{EN DASH} {went_home}" in printed(world, "en", world.team)
