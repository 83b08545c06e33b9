from django.urls import path

from backend.analytics import agreement, dashboard, monthly

urlpatterns = [
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("monthly/", monthly.monthly_page, name="monthly"),
    path("agreement/", agreement.agreement, name="agreement"),
]
