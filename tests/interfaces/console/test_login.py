import re

import pytest

from tests.interfaces.console.pages import text_of, tree_of
from tests.support import call, event_types
from tradelore.core.operations.access import CREATE_TOKEN, REVOKE_TOKEN
from tradelore.interfaces.console import site as sites
from tradelore.interfaces.console.rendering import assets
from tradelore.interfaces.console.routes import ROUTES


def csrf_of(client):
    return tree_of(client.get("/console")).body.get("data-csrf")


def each_route(method=None):
    return [(verb, re.sub(r"\{.*?\}", "1", path)) for verb, path, _ in ROUTES if method in (None, verb)]


def test_every_page_asks_a_stranger_to_log_in_and_turns_a_feed_away(visitor):
    stranger, feed = visitor(None), visitor("feed")
    for method, path in each_route():
        assert stranger.request(method, path).status_code in (401, 429), path
        assert feed.request(method, path).status_code == 403, path


def test_the_link_works_once_and_gives_a_cookie_that_scripts_and_the_api_cannot_use(visitor, site, verified):
    first, second = visitor(None), visitor(None)
    cookie = first.get(site.link, follow_redirects=False).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Path=/console"} <= set(cookie.split("; "))
    assert "console · operator" in text_of(first.get(site.link))
    assert "has been used" in text_of(second.get(site.link), status=401)
    secret = first.cookies["tradelore"]
    assert second.get("/stats", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert second.get("/stats", headers={"Cookie": f"tradelore={secret}"}).status_code == 401


def test_an_old_link_and_a_wrong_one_open_nothing(visitor, site, monkeypatch):
    stranger = visitor(None)
    assert stranger.get("/console/login?code=é").status_code == 401
    monkeypatch.setattr(sites, "LINK_SECONDS", -1)
    assert stranger.get(site.link).status_code == 401


@pytest.mark.parametrize("end", ["expiry", "logout", "revocation"])
def test_a_login_by_token_has_its_role_and_ends(visitor, service, clock, end):
    client = visitor(None)
    token = call(service, CREATE_TOKEN, role="auditor", name="ana").token
    assert "unknown or revoked" in text_of(client.post("/console/login", data={"token": "tl_x"}), status=401)
    landed = client.post("/console/login", data={"token": token, "next": "/console/trades"})
    assert (landed.url.path, "ana · auditor" in text_of(landed)) == ("/console/trades", True)
    assert client.post("/console/halt", data={"csrf": csrf_of(client)}).status_code == 403
    kept = {"Cookie": f"tradelore={client.cookies['tradelore']}"}
    if end == "expiry":
        clock.advance(hours=24)
    elif end == "logout":
        client.post("/console/logout", data={"csrf": csrf_of(client)})
    else:
        call(service, REVOKE_TOKEN, name="ana")
    assert visitor(None).get("/console", headers=kept).status_code == 401


@pytest.mark.parametrize("target", ["https://example.com/console/", "//example.com", "/console\n", "/tokens"])
def test_a_login_leads_nowhere_but_to_the_console(visitor, service, target):
    data = {"token": call(service, CREATE_TOKEN, role="operator", name="me").token, "next": target}
    assert (
        visitor(None).post("/console/login", data=data, follow_redirects=False).headers["location"]
        == "/console"
    )


def test_no_form_is_taken_from_another_page(visitor, site, service):
    client = visitor(None)
    client.get(site.link)
    before, own = event_types(service), {"csrf": csrf_of(client)}
    for _, path in each_route("POST"):
        assert client.post(path, data={"csrf": "0" * 64}).status_code == 403, path
        assert client.post(path, json=own).status_code == 403, path
        assert client.post(path, data=own, headers={"Origin": "https://example.com"}).status_code == 403, path
    assert event_types(service) == before
    client.post("/console/halt", data=own)
    assert event_types(service) == [*before, "halt.set"]


def test_every_page_of_an_empty_book_has_the_policy_and_writes_nothing(console, service):
    before = event_types(service)
    for _, path in [*each_route("GET"), ("GET", "/console/nowhere")]:
        if path != "/console/events":
            response = console.get(path)
            assert response.status_code in (200, 400, 404), path
            assert response.headers["content-security-policy"].startswith("default-src 'none'"), path
    assert event_types(service) == before


def test_no_asset_names_another_site():
    for name, (content, _) in assets().items():
        assert not re.search(rb"https?://(?!www\.w3\.org/2000/svg)", content), name
