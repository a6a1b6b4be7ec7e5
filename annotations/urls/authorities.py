from django.urls import path

from annotations.views import authorities

urlpatterns = [
    path("authorities/", authorities.listing, name="authorities"),
    path("authorities/<int:pk>/off/", authorities.switch_off, name="authority-off"),
    path("p/<str:slug>/authorities/", authorities.search, name="authority-search"),
    *(
        path(
            f"p/<str:slug>/authorities/<int:pk>/{place}/",
            authorities.results,
            {"template": f"authorities/{place}_results.html"},
            name=f"authority-{place}",
        )
        for place in ("desk", "register")
    ),
]
