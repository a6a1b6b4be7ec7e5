from django.urls import path

from annotations.views import publishing

urlpatterns = [path("p/<str:slug>/publication/", publishing.details, name="export-publication")]
