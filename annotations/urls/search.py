from django.urls import include, path

from annotations.views import search

pages = [
    path("search/", search.search, name="text-search"),
    path("search/choices/", search.choices, name="text-search-choices"),
    path("search/like/<int:pk>/", search.more_like, name="text-search-like"),
    path("search/undo/<int:pk>/", search.take_back, name="text-search-undo"),
    path("register/<int:pk>/more/", search.find_more, name="entity-more"),
]

urlpatterns = [path("p/<str:slug>/", include(pages))]
