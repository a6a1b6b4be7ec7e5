from django.urls import include, path

from annotations.views.desk import base, documents, groups, queue, search

desk = [
    path("", groups.group_list, name="review-groups"),
    path("group/", groups.group, name="review-group"),
    path("queue/", queue.queue, name="review-queue"),
    path("mentions/<int:pk>/", queue.mention, name="review-mention"),
    path("documents/", documents.next_document, name="review-documents"),
    path("documents/<int:pk>/", documents.document, name="review-document"),
    path("undo/", base.undo, name="review-undo"),
    path("search/", search.search, name="review-search"),
    path("search/wikidata/", search.wikidata, name="review-search-wikidata"),
]

urlpatterns = [path("p/<str:slug>/review/", include(desk))]
