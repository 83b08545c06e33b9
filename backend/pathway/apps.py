from django.apps import AppConfig


class PathwayConfig(AppConfig):
    name = "backend.pathway"

    def ready(self) -> None:
        from backend.pathway.settling import settle
        from backend.patients.changes import as_each_change_ends

        as_each_change_ends(settle)
