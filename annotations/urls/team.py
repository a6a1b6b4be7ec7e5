from django.urls import include, path

from annotations.views import history, quality, questions, team

pages = [
    path("history/", history.history, name="history"),
    path("history/undo/", history.undo, name="history-undo"),
    path("questions/", questions.page, name="questions"),
    path("team/", team.team, name="team"),
    path("team/invitations/", team.invite, name="team-invite"),
    path("team/invitations/<int:pk>/withdraw/", team.withdraw, name="team-withdraw"),
    path("team/member/", team.member, name="team-member"),
    path("team/documents/", team.assign, name="team-assign"),
    path("quality/", quality.agreement, name="quality"),
    path("quality/opinions/", quality.next_opinion, name="quality-next"),
    path("quality/opinions/decline/", quality.decline, name="quality-decline"),
    path("quality/opinions/<int:pk>/", quality.opinion, name="quality-opinion"),
    path("quality/adjudication/", quality.adjudication, name="quality-adjudication"),
    path("quality/automatic/", quality.accept, name="quality-automatic"),
    path("quality/audits/", quality.audits, name="quality-audits"),
    path("quality/audits/<int:pk>/", quality.audits, name="quality-audit"),
    path("quality/readings/<int:pk>/", quality.passage, name="quality-reading"),
]

urlpatterns = [path("p/<str:slug>/", include(pages))]
