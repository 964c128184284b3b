import json
from contextlib import ExitStack, closing
from hashlib import sha256

import pytest

from tests.servers import eventually
from tests.support import SETUP, load, opened, trade
from tradelore.core.operations.access import REVOKE_TOKEN
from tradelore.core.operations.gate import GATE
from tradelore.interfaces.http.bounds import MAX_STREAMS_A_TOKEN


def ask_elsewhere(server, intent_id, **changes):
    return server.call(GATE, **SETUP, stake=10, intent_id=intent_id, **changes)


def notices_up_to(response, intent_id):
    notices = []
    for line in response.iter_lines():
        if line.startswith("data: "):
            notices.append(json.loads(line.removeprefix("data: ")))
            if notices[-1]["summary"].get("intent_id") == intent_id:
                return notices
    raise AssertionError("the stream ended")


def test_a_stream_starts_from_now_and_sees_another_processs_verdict(server):
    with server.http().stream("GET", "/events") as response:
        verdict = ask_elsewhere(server, "live")
        (notice,) = notices_up_to(response, "live")
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (notice["type"], notice["actor"]) == ("verdict.issued", "local")
    expected = {"id": verdict.verdict_id, "action": "allow", "rationale": verdict.rationale, **SETUP}
    assert notice["summary"].items() >= expected.items()


def test_a_resumed_stream_misses_nothing_and_repeats_nothing(server):
    http = server.http()
    with http.stream("GET", "/events") as response:
        last_id = next(response.iter_lines()).removeprefix("id: ")
    ids = [f"resumed{number}" for number in range(450)]
    with closing(opened(server.book, durable=False)) as service:
        for id in ids:
            service.call(GATE, GATE.request.parse({**SETUP, "stake": 1, "intent_id": id}))
    with http.stream("GET", "/events", headers={"Last-Event-ID": last_id}) as response:
        assert [each["summary"]["intent_id"] for each in notices_up_to(response, ids[-1])] == ids


def test_a_stream_holds_no_digest_no_free_text_and_no_rows_of_an_import(server):
    http = server.http("operator")
    with closing(opened(server.book)) as service:
        load(service, [trade(number, symbol="IMPORTED") for number in range(5)])
    ask_elsewhere(server, "after-import", rationale="my private words")
    with http.stream("GET", "/events?after=0") as response:
        text = json.dumps(notices_up_to(response, "after-import"))
    assert "token.created" in text
    assert "import.closed" in text
    for secret in (sha256(server.token("operator").encode()).hexdigest(), "IMPORTED", "private words"):
        assert secret not in text


def test_a_bound_agent_sees_neither_tokens_nor_other_accounts(server):
    with server.http(name="bound", account="mine").stream("GET", "/events") as response:
        server.token(name="unseen")
        ask_elsewhere(server, "theirs", account="theirs")
        ask_elsewhere(server, "mine", account="mine")
        assert len(notices_up_to(response, "mine")) == 1


def test_a_stream_ends_when_its_token_is_revoked(server):
    with server.http(name="follower").stream("GET", "/events") as response:
        server.call(REVOKE_TOKEN, name="follower")
        ask_elsewhere(server, "too-late")
        assert b"too-late" not in response.read()


@pytest.mark.parametrize("last_id", ["-1", "soon", "999999999", "9" * 5000])
def test_an_id_that_this_book_never_gave_is_refused(server, last_id):
    assert server.http().get("/events", headers={"Last-Event-ID": last_id}).status_code == 400


def test_streams_are_bounded_and_a_closed_one_frees_its_place(server):
    http = server.http(name="greedy")

    def status():
        with http.stream("GET", "/events") as response:
            return response.status_code

    with ExitStack() as streams:
        for _ in range(MAX_STREAMS_A_TOKEN):
            assert streams.enter_context(http.stream("GET", "/events")).status_code == 200
        assert status() == 429
    eventually(lambda: status() == 200)
