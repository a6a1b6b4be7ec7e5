from django.urls import path

from annotations.views import documents, exports, uploads

urlpatterns = [
    path("p/<str:slug>/documents/", documents.document_list, name="documents"),
    path("p/<str:slug>/documents/<int:pk>/", documents.details, name="document-details"),
    path("p/<str:slug>/documents/<int:pk>/remove/", documents.remove, name="document-remove"),
    path(
        "p/<str:slug>/documents/<int:pk>/versions/<int:number>/",
        documents.source,
        name="document-source",
    ),
    path("p/<str:slug>/upload/", uploads.upload, name="upload"),
    path("p/<str:slug>/upload/<int:pk>/", uploads.report, name="upload-report"),
    path("p/<str:slug>/export/", exports.export, name="export"),
    path("p/<str:slug>/export/conventions/", exports.conventions, name="export-conventions"),
    path("p/<str:slug>/export/schema/", exports.schema, name="export-schema"),
    path("p/<str:slug>/export/<int:pk>/", exports.outcome, name="export-outcome"),
    path("p/<str:slug>/export/files/<int:pk>/", exports.download, name="export-download"),
]
