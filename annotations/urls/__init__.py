from django.urls import include, path

AREAS = [
    "accounts",
    "api",
    "desk",
    "editions",
    "knowledge",
    "projects",
    "reconciliation",
    "register",
    "team",
]

urlpatterns = [path("", include(f"annotations.urls.{area}")) for area in AREAS]
