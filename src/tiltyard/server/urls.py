"""Every route. A test tries each of them as each kind of visitor."""

from allauth.account import views as accounts
from django.urls import path, re_path

from tiltyard.server.routes import api
from tiltyard.server.views import ladders, organisers, participants, public, runs

handler400, handler404 = public.bad_request, public.not_found

urlpatterns = [
    path("", public.home, name="home"),
    path("board/", public.board, name="board"),
    path("board/<slug:name>/", public.board, name="board"),
    path("ratings/<int:number>/", ladders.history, name="history"),
    path("matches/<int:number>/", ladders.match, name="match"),
    path("matches/<int:number>/moments.json", ladders.moments),
    path("healthz", public.health),
    path("static/<str:name>", public.asset),
    path("api/v1/", api.urls),
    path("invitation/<slug:secret>/", public.invitation),
    path("password/<slug:secret>/", public.password),
    path("account/sign-in/", accounts.login, name="account_login"),
    path("account/sign-out/", accounts.logout, name="account_logout"),
    path("account/sign-up/", accounts.signup, name="account_signup"),
    path("account/password/", accounts.password_change, name="account_change_password"),
    path("starter-kit.zip", participants.starter_kit, name="starter_kit"),
    path("team/", participants.team, name="team"),
    path("team/create/", participants.create_team, name="create_team"),
    path("team/leave/", participants.leave_team, name="leave_team"),
    path("join/<slug:code>/", participants.join_team),
    path("tokens/create/", participants.create_token, name="create_token"),
    path("tokens/<int:number>/revoke/", participants.revoke_token, name="revoke_token"),
    path("submissions/", participants.listing, name="submissions"),
    path("submissions/upload/", participants.upload, name="upload"),
    path("submissions/<int:number>/", participants.submission, name="submission"),
    path("submissions/<int:number>/receipt.json", participants.receipt, name="receipt"),
    path("submissions/<int:number>/choose/", participants.choose, name="choose"),
    path("submissions/<int:number>/cancel/", participants.cancel, name="cancel"),
    path("submissions/<int:number>/again/", organisers.judge_again, name="judge_again"),
    path(
        "submissions/<int:number>/disqualify/", organisers.disqualify_submission, name="disqualify"
    ),
    path("submissions/<int:number>/package", organisers.download, name="download"),
    re_path(
        r"^runs/(?P<number>[0-9]{1,18})/(?P<name>trial|scored)/(?P<rest>.*)$", runs.page, name="run"
    ),
    path("organiser/", organisers.overview, name="organiser"),
    re_path(r"^organiser/(?P<what>submissions|teams|actions)/$", organisers.listing, name="all"),
    path("organiser/invite/", organisers.invite, name="invite"),
    path("organiser/reset/", organisers.reset_password, name="reset"),
    path("organiser/teams/<int:number>/revoke/", organisers.revoke_tokens, name="revoke_tokens"),
    path("organiser/announce/", organisers.announce, name="announce"),
    path(
        "organiser/teams/<int:number>/disqualify/",
        organisers.disqualify_team,
        name="disqualify_team",
    ),
    re_path(
        r"^organiser/phases/(?P<name>[\w-]+)/(?P<verb>close|freeze|unfreeze)/$",
        organisers.change_phase,
        name="phase",
    ),
]
