from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import DefaultRouter

from annotations.api import (
    editions,
    facsimiles,
    history,
    installation,
    jobs,
    projects,
    publishing,
    quality,
    questions,
    register,
    review,
    search,
    team,
)

IN_PROJECT = {
    "audits": quality.Audits,
    "automatic": quality.Automatic,
    "batches": history.Batches,
    "decisions": history.Decisions,
    "disagreements": quality.Disagreements,
    "documents": editions.Documents,
    "double-review": quality.DoubleReview,
    "entities": register.Entities,
    "entity-changes": history.EntityChanges,
    "exports": editions.Exports,
    "facsimiles": facsimiles.Facsimiles,
    "groups": review.Groups,
    "hits": search.Hits,
    "images": facsimiles.Images,
    "invitations": team.Invitations,
    "jobs": jobs.Jobs,
    "members": team.Members,
    "mentions": review.Mentions,
    "models": projects.Models,
    "questions": questions.Questions,
    "publishing": publishing.Publishing,
    "readings": quality.AuditPassages,
    "search": review.Search,
    "undo": history.Undo,
}

router = DefaultRouter()
router.include_format_suffixes = False
router.register("installation", installation.Installation, "api-installation")
router.register("projects", projects.Projects, "api-projects")
router.register("tokens", installation.Tokens, "api-tokens")
for name, endpoint in IN_PROJECT.items():
    router.register(f"projects/(?P<slug>[^/]+)/{name}", endpoint, f"api-{name}")

urlpatterns = [
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/", include(router.urls)),
]
