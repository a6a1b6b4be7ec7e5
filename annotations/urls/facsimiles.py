from django.urls import include, path

from annotations.views import facsimiles

pages = [
    path("", facsimiles.settings_page, name="facsimiles"),
    path("allow/", facsimiles.allow, name="facsimiles-allow"),
    path("upload/", facsimiles.upload, name="facsimiles-upload"),
    path("documents/<int:pk>/", facsimiles.document_pages, name="facsimile-pages"),
    path("images/<int:pk>/", facsimiles.image, name="facsimile-image"),
]

urlpatterns = [path("p/<str:slug>/facsimiles/", include(pages))]
