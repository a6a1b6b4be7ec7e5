from django.urls import path

from annotations.views import encoding

urlpatterns = [
    path("p/<str:slug>/encoding/", encoding.show, name="export-encoding"),
    path("p/<str:slug>/encoding/entry/", encoding.entry_example, name="export-encoding-entry"),
    path("p/<str:slug>/encoding/type/", encoding.correct_type, name="export-encoding-type"),
    path("p/<str:slug>/encoding/parts/", encoding.choose_parts, name="export-encoding-parts"),
    path("p/<str:slug>/encoding/file/", encoding.download, name="export-encoding-file"),
    path(
        "p/<str:slug>/encoding/registers/<int:pk>/remove/",
        encoding.remove_register,
        name="export-register-remove",
    ),
]
