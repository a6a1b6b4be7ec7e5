"""The details that the published files carry."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.models import Project, Role
from annotations.models.publishing import Publication
from annotations.services.publishing import publication
from annotations.views.base import Request, project_view
from linking.errors import DelicateError


class PublicationForm(forms.ModelForm):
    class Meta:
        model = Publication
        fields = publication.FIELDS


@project_view(Role.LEAD)
def details(request: Request, project: Project) -> HttpResponse:
    form = PublicationForm(request.POST or None, instance=publication.of(project))
    if form.is_valid():
        try:
            publication.change(request.user, project, **form.cleaned_data)
            messages.success(request, "The publication details are saved.")
            return redirect("export", project.slug)
        except DelicateError as error:
            form.add_error(None, str(error))
    return render(request, "publishing/details.html", {"form": form})
