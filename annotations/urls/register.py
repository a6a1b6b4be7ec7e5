from django.urls import include, path

from annotations.views.register import editing, identifying, merging
from annotations.views.register.pages import entity, listing

pages = [
    path("", listing, name="register"),
    path("new/", editing.edit, name="entity-new"),
    path("identify/", identifying.identify, name="register-identify"),
    path("duplicates/", merging.possible_duplicates, name="register-duplicates"),
    path("<int:pk>/", entity, name="entity"),
    path("<int:pk>/edit/", editing.edit, name="entity-edit"),
    path("<int:pk>/identify/", identifying.identify, name="entity-identify"),
    path("<int:pk>/merge/", merging.merge, name="entity-merge"),
    path("<int:pk>/settle/", editing.settle, name="entity-settle"),
    path("<int:pk>/split/", editing.split, name="entity-split"),
]

urlpatterns = [path("p/<str:slug>/register/", include(pages))]
