"""Every route, as a visitor, another team, the owner and the organiser."""

import re
import subprocess
import sys

import pytest

from hosting import Person, package

IN = "sign in"
EVERYONE, MEMBERS, ORGANISER = (200, 200, 200, 200), (IN, 200, 200, 200), (IN, 403, 403, 200)
ORGANISER_POST = (IN, 403, 403, 302)
# Each route has requests, and their answers for the four roles. They are made in this order.
ROUTES = {
    "": {"GET /": EVERYONE},
    "board/": {"GET /board/": EVERYONE},
    "board/<slug:name>/": {"GET /board/development/": EVERYONE},
    "ratings/<int:number>/": {"GET /ratings/1/": (404,) * 4},
    "matches/<int:number>/": {"GET /matches/1/": (IN, 404, 404, 404)},
    "matches/<int:number>/moments.json": {"GET /matches/1/moments.json": (IN, 404, 404, 404)},
    "healthz": {"GET /healthz": EVERYONE},
    "static/<str:name>": {"GET /static/site.js": EVERYONE, "GET /static/secrets.json": (404,) * 4},
    "api/v1/": {"GET /api/v1/": (404,) * 4},
    "api/v1/openapi.json": {"GET /api/v1/openapi.json": EVERYONE},
    "api/v1/board": {"GET /api/v1/board": EVERYONE},
    "api/v1/submissions": {
        "GET /api/v1/submissions": (401, 200, 200, 401),
        "POST /api/v1/submissions": (401, 422, 422, 401),
    },
    "api/v1/submissions/<int:number>": {
        "GET /api/v1/submissions/1": (401, 404, 200, 401),
        f"GET /api/v1/submissions/{10**30}": (401, 404, 404, 401),
    },
    "invitation/<slug:secret>/": {"GET /invitation/guess/": (404,) * 4},
    "password/<slug:secret>/": {"POST /password/guess/": (404,) * 4},
    "account/sign-in/": {"GET /account/sign-in/": (200, 302, 302, 302)},
    "account/sign-up/": {"GET /account/sign-up/": (200, 302, 302, 302)},
    "account/password/": {"GET /account/password/": MEMBERS},
    "starter-kit.zip": {"GET /starter-kit.zip": MEMBERS},
    "team/": {"GET /team/": MEMBERS},
    "join/<slug:code>/": {"POST /join/guess/": (IN, 404, 404, 404)},
    "tokens/create/": {"POST /tokens/create/": (IN, 200, 200, 403)},
    "submissions/": {"GET /submissions/": (IN, 200, 200, 302)},
    "submissions/upload/": {"POST /submissions/upload/": (IN, 422, 422, 403)},
    "submissions/<int:number>/": {"GET /submissions/1/": (IN, 404, 200, 200)},
    "submissions/<int:number>/receipt.json": {
        "GET /submissions/1/receipt.json": (IN, 404, 200, 200)
    },
    "submissions/<int:number>/choose/": {"POST /submissions/1/choose/": (IN, 404, 302, 404)},
    "submissions/<int:number>/cancel/": {"POST /submissions/1/cancel/": (IN, 404, 409, 409)},
    "submissions/<int:number>/package": {"GET /submissions/1/package": ORGANISER},
    "^runs/(?P<number>[0-9]{1,18})/(?P<name>trial|scored)/(?P<rest>.*)$": {
        "GET /runs/1/trial/": (IN, 404, 200, 200),
        "GET /runs/1/trial/-/0.html": (IN, 404, 200, 200),
        "GET /runs/1/scored/": (IN, 404, 404, 200),
        "GET /runs/1/scored/-/0.html": (IN, 404, 404, 200),
    },
    "submissions/<int:number>/again/": {"POST /submissions/1/again/": ORGANISER_POST},
    "submissions/<int:number>/disqualify/": {"POST /submissions/1/disqualify/": ORGANISER_POST},
    "organiser/": {"GET /organiser/": ORGANISER},
    "^organiser/(?P<what>submissions|teams|actions)/$": {
        f"GET /organiser/{what}/": ORGANISER for what in ("submissions", "teams", "actions")
    },
    "organiser/invite/": {"POST /organiser/invite/": ORGANISER},
    "organiser/reset/": {"POST /organiser/reset/": ORGANISER},
    "organiser/announce/": {"POST /organiser/announce/": ORGANISER_POST},
    "tokens/<int:number>/revoke/": {"POST /tokens/1/revoke/": (IN, 404, 302, 403)},
    "organiser/teams/<int:number>/revoke/": {"POST /organiser/teams/2/revoke/": ORGANISER_POST},
    "team/leave/": {"POST /team/leave/": (IN, 302, 302, 403)},
    "team/create/": {"POST /team/create/": (IN, 409, 409, 409)},
    "organiser/teams/<int:number>/disqualify/": {
        "POST /organiser/teams/1/disqualify/": ORGANISER_POST
    },
    r"^organiser/phases/(?P<name>[\w-]+)/(?P<verb>close|freeze|unfreeze)/$": {
        f"POST /organiser/phases/development/{verb}/": ORGANISER_POST
        for verb in ("freeze", "unfreeze", "close")
    },
    "account/sign-out/": {"POST /account/sign-out/": (302,) * 4},
}
FIELDS = {"label": "a", "name": "owner", "reason": "Cheating.", "text": "Hello."}
LIST_ROUTES = """
import sys, pathlib, django.urls, tiltyard.server.startup
tiltyard.server.startup.start(pathlib.Path(sys.argv[1]))
def show(resolver, prefix):
    for each in resolver.url_patterns:
        route = prefix + str(each.pattern)
        show(each, route) if hasattr(each, "url_patterns") else print(route)
show(django.urls.get_resolver(), "")
"""


def test_every_route_answers_each_role_as_the_table_says(server):
    line = [sys.executable, "-c", LIST_ROUTES, server.folder]
    listed = subprocess.check_output(line, env=server.environment, text=True)
    assert set(listed.splitlines()) == set(ROUTES)

    boss = server.serve().organiser()
    links = re.findall(r"/invitation/[\w-]+/", boss.post("/organiser/invite/", 200, count=2).text)
    owner, other = map(server.participant, ("owner", "other"), links)
    owner.script.judged()
    roles = (Person(server), other, owner, boss)
    for request, expected in (each for table in ROUTES.values() for each in table.items()):
        method, path = request.split()
        if method == "POST" and not path.startswith("/api/"):
            files = {"package": package()} if "upload" in path else None
            forged = owner.ask(method, path, headers={"X-CSRFToken": "y" * 32}, files=files)
            assert forged.status_code == 403, request
        answers = []
        for role in roles:
            headers = role.script.headers if "/api/" in path and role in (owner, other) else {}
            answer = role.ask(
                method, path, data=FIELDS if method == "POST" else None, headers=headers
            )
            assert "script-src 'self';" in answer.headers["Content-Security-Policy"]
            assert not re.search(r"<script>|\son\w+=", answer.text if "." not in path[-4:] else "")
            is_sent_in = answer.headers.get("Location", "").startswith("/account/sign-in/?next")
            answers.append(IN if is_sent_in else answer.status_code)
        assert tuple(answers) == expected, request
    assert other.script.send().status_code == 401


def test_a_link_works_once_and_nobody_enters_without_one(server):
    boss = (
        server.edit("team_size", 'board = "participants"\nteam_size').serve(workers=0).organiser()
    )
    assert Person(server).get(server.first_link).status_code == 404
    link = re.search(r"/invitation/[\w-]+/", boss.post("/organiser/invite/", 200).text)[0]
    (late := Person(server)).get(link)
    first = server.participant("first", link)
    fields = {"username": "late", "password1": "rare password", "password2": "rare password"}
    for stranger in (late, Person(server)):
        stranger.post("/account/sign-up/", 200, **fields)
        assert stranger.get("/team/").status_code == 302
        assert (
            stranger.get("/board/").status_code == stranger.get("/api/v1/board").status_code == 403
        )
    assert first.get("/board/").ok
    assert server.get("/api/v1/board", headers=first.script.headers).ok
    reset = server.command("contest", "reset", server.folder, "FIRST").stdout
    path = re.search(r"/password/\S+", reset)[0]
    Person(server).post(path, new_password1="another password", new_password2="another password")
    assert first.get("/team/").status_code == 302


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_behind_a_proxy_it_answers_to_its_own_name_with_secure_cookies(server):
    server.edit("team_size", 'url = "https://contest.example"\nteam_size').serve(workers=0)
    assert server.get("/", headers={"Host": "other.example"}).status_code == 400
    proxied = {
        "Host": "contest.example",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": "10.0.0.1",
    }
    assert "Secure" in server.get("/account/sign-in/", headers=proxied).headers["Set-Cookie"]
    fields = {"new_password1": "rare password", "new_password2": "rare password"}
    boss, proxied["Origin"] = Person(server), "https://contest.example"
    assert boss.ask("POST", server.first_link, data=fields, headers=proxied).status_code == 302
    page = boss.ask("POST", "/organiser/invite/", headers=proxied).text
    assert "https://contest.example/invitation/" in page
