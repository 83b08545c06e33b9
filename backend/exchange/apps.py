from django.apps import AppConfig


class ExchangeConfig(AppConfig):
    name = "backend.exchange"

    def ready(self) -> None:
        from backend.exchange import deliveries, parcels, pulls  # noqa: F401 - their kinds of work
        from backend.exchange.network import allow_any_descriptor

        allow_any_descriptor()
