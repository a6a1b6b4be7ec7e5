from django.urls import include, path

from annotations.views import register

pages = [
    path("", register.listing, name="register"),
    path("new/", register.edit, name="entity-new"),
    path("identify/", register.identify, name="register-identify"),
    path("<int:pk>/", register.entity, name="entity"),
    path("<int:pk>/edit/", register.edit, name="entity-edit"),
    path("<int:pk>/identify/", register.identify, name="entity-identify"),
    path("<int:pk>/merge/", register.merge, name="entity-merge"),
    path("<int:pk>/split/", register.split, name="entity-split"),
]

urlpatterns = [path("p/<str:slug>/register/", include(pages))]
