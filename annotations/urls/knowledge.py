from django.urls import path

from annotations.views import knowledge

urlpatterns = [
    path("knowledge/", knowledge.page, name="knowledge"),
    path("knowledge/activity/", knowledge.activity, name="knowledge-activity"),
    path("knowledge/contact/", knowledge.contact, name="knowledge-contact"),
    path("knowledge/resume/", knowledge.resume, name="knowledge-resume"),
    path("p/<str:slug>/jobs/<int:pk>/again/", knowledge.try_again, name="job-again"),
    path("p/<str:slug>/wikidata/refresh/", knowledge.refresh, name="wikidata-refresh"),
]
