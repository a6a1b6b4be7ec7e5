from django.urls import path

from annotations.views import health, models, projects

urlpatterns = [
    path("", projects.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("health/", health.health_page, name="health"),
    path("p/<str:slug>/", projects.project_overview, name="project"),
    path("p/<str:slug>/activity/", projects.activity, name="activity"),
    path("p/<str:slug>/suggest/", projects.suggest, name="suggest"),
    path("p/<str:slug>/settings/", projects.project_settings, name="project-settings"),
    path("p/<str:slug>/archive/", projects.project_archive, name="archive"),
    path("p/<str:slug>/delete/", projects.delete_project, name="project-delete"),
    path("p/<str:slug>/model/", models.model, name="model"),
    path("p/<str:slug>/model/<str:kind>/<int:number>/", models.use_model, name="model-use"),
]
