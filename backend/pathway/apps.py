from django.apps import AppConfig


class PathwayConfig(AppConfig):
    name = "backend.pathway"

    def ready(self) -> None:
        from backend.pathway.settling import settle
        from backend.patients.changes import settle_with

        settle_with(settle)
