from django.urls import path

from annotations.views import knowledge

urlpatterns = [
    path("knowledge/", knowledge.page, name="knowledge"),
    path("knowledge/activity/", knowledge.activity, name="knowledge-activity"),
    path("knowledge/contact/", knowledge.contact, name="knowledge-contact"),
    path("p/<str:slug>/wikidata/refresh/", knowledge.refresh, name="wikidata-refresh"),
]
