from django.apps import AppConfig


class ExchangeConfig(AppConfig):
    name = "backend.exchange"

    def ready(self) -> None:
        from backend.exchange import deliveries  # noqa: F401 - names its kind of job
