from django.apps import AppConfig


class ScansConfig(AppConfig):
    name = "backend.scans"

    def ready(self) -> None:
        from backend.scans import work  # noqa: F401 - names its kinds of job
