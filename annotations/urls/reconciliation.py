from django.urls import include, path

from annotations.api import reconciliation

service = [
    path("", reconciliation.service, name="reconcile"),
    path("suggest/<str:kind>", reconciliation.suggest),
    path("preview/<str:id>", reconciliation.preview),
    path("entity/<str:id>", reconciliation.entity),
]

urlpatterns = [
    path("reconcile/<str:slug>/", include(service)),
    path("reconcile/<str:slug>/key/<str:key>/", include(service)),
    # A redirect to the last slash would lose a posted form, and browsers refuse it across origins.
    path("reconcile/<str:slug>", reconciliation.service),
    path("reconcile/<str:slug>/key/<str:key>", reconciliation.service),
]
