"""Health, for a load balancer and for the operator."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.models import Installation, Job
from annotations.services.accounts import accounts
from annotations.services.projects import health
from annotations.views.base import Request


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    """Ready means that the database answers: review needs nothing else."""
    Installation.load()
    return HttpResponse("ok\n", content_type="text/plain")


def health_page(request: Request) -> HttpResponse:
    accounts.require_operator(request.user)
    failures = Job.objects.filter(status=Job.Status.FAILED).select_related("project")
    context = {"health": health.check(), "failures": failures.defer("result")[:20]}
    return render(request, "projects/health.html", context)
