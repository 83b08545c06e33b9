from django.apps import AppConfig


class StaffingConfig(AppConfig):
    name = "backend.staffing"

    def ready(self) -> None:
        from backend.patients.changes import as_each_change_ends
        from backend.staffing.shifts import note_who_charts

        as_each_change_ends(note_who_charts)
