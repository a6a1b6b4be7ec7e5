from django.urls import include, path

urlpatterns = [path("", include("annotations.urls"))]
handler404 = "annotations.api.policy.not_found"
