"""The language of each document, and of the project, as their texts show."""

from collections import defaultdict

from django.db.models import Q, Sum
from django.db.models.functions import Left

from annotations.models import Document, Project
from annotations.services.knowledge import wikidata
from linking.language import SAMPLE, language_of
from linking.sequences import chunks
from linking.wikidata.languages import CODES


def follow_texts(project: Project) -> None:
    """Identify the new texts. Unless a lead chose it, the project's is that of most of its text."""
    new = project.documents.filter(Q(tagging="") | Q(tagging_fixed=True, detected=False))
    changed = defaultdict(list)
    rows = new.values_list("pk", "language", Left("current__text", SAMPLE))
    for pk, declared, text in rows.iterator(200):
        if (language := language_of(text or "", declared)) != declared:
            changed[language].append(pk)
    for language, pks in changed.items():
        for some in chunks(pks, 5000):
            Document.objects.filter(pk__in=some).update(language=language)
    sizes = project.documents.filter(language__in=CODES).values_list("language")
    most = sizes.annotate(size=Sum("current__length")).order_by("-size", "language").first()
    following = Project.objects.filter(pk=project.pk, language_fixed=False)
    if most and following.exclude(language=most[0]).update(language=most[0]):
        project.language = most[0]
        wikidata.request_identifiers(project)
