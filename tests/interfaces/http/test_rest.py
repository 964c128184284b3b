import pytest

from tests.support import SETUP
from tradelore.core.domain.wire import to_wire
from tradelore.core.operations.access import REVOKE_TOKEN
from tradelore.core.operations.catalogue import OPERATIONS
from tradelore.core.operations.operation import READERS
from tradelore.interfaces.http.app import create_app
from tradelore.interfaces.http.bounds import MAX_BODY_BYTES
from tradelore.interfaces.http.gateway import Gateway
from tradelore.interfaces.http.lanes import Lanes
from tradelore.interfaces.http.rest import ROUTES

BOT = {"pair": "BTC/USDT", "side": "long", "stake_proposed": 950}
CLOSED = {**SETUP, "closed_at": "2026-01-05T14:00:00Z", "pnl": "-42.10"}


def error_of(response):
    assert response.json().keys() == {"error"}
    return response.status_code, response.json()["error"]["type"]


def test_health_needs_no_token_and_says_nothing_of_the_book(server):
    assert server.http(None).get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize("header", [None, "Bearer tl_unknown", "Basic dTpw", "Bearer"])
def test_every_other_route_refuses_a_caller_without_a_good_token(server, service, header):
    app = create_app(Gateway(Lanes(service, service, 0), 1), ())
    http, headers = server.http(None), {"Authorization": header} if header else {}
    for route in app.routes:
        for method in route.methods - {"HEAD"} if route.path != "/health" else ():
            status, kind = error_of(http.request(method, route.path_format, headers=headers))
            assert (status, kind) in ((401, "ForbiddenError"), (429, "BookError")), route.path


@pytest.mark.parametrize("role", ["agent", "feed", "auditor"])
def test_every_route_and_method_refuses_the_wrong_role(server, role):
    http = server.http(role)
    routes = [(method, path, OPERATIONS[name].roles) for method, path, name in ROUTES]
    routes += [("POST", "/gate", ("agent",)), ("GET", "/events", READERS), ("GET", "/metrics", READERS)]
    for method, path, roles in routes:
        if role not in roles:
            assert error_of(http.request(method, path)) == (403, "ForbiddenError"), path
    for name, operation in OPERATIONS.items():
        if not operation.allows(role):
            reply = http.post("/rpc", json={"jsonrpc": "2.0", "id": 1, "method": name}).json()
            assert reply["error"]["data"] == {"type": "ForbiddenError"}, name


def test_a_revoked_token_fails_on_its_next_request(server):
    http = server.http(name="short-lived")
    assert http.get("/stats").status_code == 200
    server.call(REVOKE_TOKEN, name="short-lived")
    assert "revoked" in http.get("/stats").json()["error"]["message"]


def test_both_spellings_of_an_intent_get_one_verdict(server):
    http = server.http()
    theirs = http.post("/gate", json={**BOT, "entry_tag": "breakout", "intent_id": "both"}).json()
    assert theirs == http.post("/gate", json={**SETUP, "stake": "950", "intent_id": "both"}).json()
    assert (theirs["allow"], theirs["stake"]) == (True, "950")


@pytest.mark.parametrize("tag", [{}, {"entry_tag": None}, {"entry_tag": ""}])
def test_an_entry_without_a_tag_is_unlabelled(server, tag):
    http = server.http()
    verdict = http.post("/gate", json=BOT | tag).json()
    (decision,) = http.get("/verdicts", params={"intent_id": verdict["intent_id"]}).json()["decisions"]
    assert (decision["intent"]["signal"], decision["actor"]) == ("unlabelled", "agent")


def test_a_block_is_a_200_and_only_an_operator_lifts_the_halt(server):
    http = server.http(name="halting", account="halted")
    assert http.post("/halt").status_code == 200
    response = http.post("/gate", json=BOT)
    assert (response.status_code, response.json()["reasons"][0]["code"]) == (200, "halted")
    assert server.http("operator").post("/resume", json={"account": "halted"}).json()["halts"] == []
    assert http.post("/gate", json=BOT).json()["allow"]


def test_a_json_number_keeps_every_digit(server):
    body = '{"symbol":"X","side":"long","closed_at":"2026-01-05","pnl":-12345678901234567.10,"fees":1e-7}'
    trade = server.http().post("/trades", content=body).json()
    assert (trade["pnl"], trade["fees"]) == ("-12345678901234567.10", "0.0000001")


@pytest.mark.parametrize("name", ["query_trades", "query_verdicts", "query_configuration", "query_tokens"])
def test_a_reply_is_what_the_command_line_would_print(server, name):
    http = server.http("operator")
    http.post("/trades", json=CLOSED).raise_for_status()
    http.post("/gate", json={**SETUP, "stake": 1}).raise_for_status()
    fields = {"limit": 1} if name in ("query_trades", "query_verdicts") else {}
    reply = http.post("/rpc", json={"jsonrpc": "2.0", "id": 1, "method": name, "params": fields}).json()
    assert reply["result"] == to_wire(server.call(OPERATIONS[name], **fields))


def test_a_policy_takes_fractions_however_they_are_written(server):
    body = '{"policy":{"name":"p","expectancy":{"enabled":true,"resize_factor":%s}}}'
    replies = [
        server.http("operator").post("/policies/observe", content=body % text) for text in ("0.50", "5e-1")
    ]
    assert replies[0].json() == replies[1].json()
    assert replies[0].json()["observed_policy"]["expectancy"]["resize_factor"] == 0.5


def test_a_trade_is_opened_closed_listed_and_recalled(server):
    http = server.http(name="paged", account="paged")
    for id in ("a/1", "a/2", "a/3"):
        http.post("/trades", json={**SETUP, "symbol": "PAGED", "id": id}).raise_for_status()
        assert http.post(f"/trades/{id}/close", json={"pnl": -1}).json()["status"] == "closed"
    page = http.get("/trades", params={"limit": 2, "offset": 2}).json()
    assert (page["total"], len(page["trades"])) == (3, 1)
    assert http.get("/trades/a%2F1").json()["trade"]["account"] == "paged"
    assert http.get("/memory/recall", params={"symbol": "PAGED"}).json()["base_rate"]["losses"] == 3


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("POST", "/gate", BOT | {"side": "up"}, (400, "InputError")),
        ("POST", "/gate", BOT | {"symbol": "ETH/USDT"}, (400, "InputError")),
        ("GET", "/trades?limit=1001", None, (400, "InputError")),
        ("POST", "/halt?account=one", {}, (400, "InputError")),
        ("POST", "/trades/done/close", {"id": "other"}, (400, "InputError")),
        ("GET", "/trades/missing", None, (404, "NotFoundError")),
        ("GET", "/nowhere", None, (404, "NotFoundError")),
        ("DELETE", "/trades", None, (405, "InputError")),
        ("POST", "/trades", CLOSED | {"id": "done", "pnl": 1}, (409, "ConflictError")),
        ("POST", "/trades/done/close", {"pnl": 1}, (409, "TradeStateError")),
    ],
)
def test_each_error_has_its_status_and_the_one_shape(server, method, path, body, expected):
    http = server.http()
    http.post("/trades", json=CLOSED | {"id": "done"}).raise_for_status()
    assert error_of(http.request(method, path, json=body)) == expected


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b'{"pair":"\xff"}', b'{"pair":"\\ud800"}', b'{"stake":NaN}', b"[" * 100_000, b"9" * 5000],
    ids=range(7),
)
def test_a_body_that_is_no_json_object_is_bad_input(server, body):
    assert error_of(server.http().post("/gate", content=body)) == (400, "InputError")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused(server, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    response = server.http().post("/trades", content=iter([body]) if chunked else body)
    assert error_of(response) == (413, "InputError")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Gate.example.com"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Origin": "https://gate.example.com"}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_pass(server, headers, status):
    assert server.http().get("/stats", headers=headers).status_code == status


def test_a_token_that_has_asked_the_gate_is_refused_once_it_is_revoked(server):
    client, intent = server.http(name="asked before"), {"symbol": "X", "side": "long", "stake": 1}
    assert [client.post("/gate", json=intent).status_code for _ in range(2)] == [200, 200]
    server.call(REVOKE_TOKEN, name="asked before")
    assert [client.post("/gate", json=intent).status_code for _ in range(2)] == [401, 401]
