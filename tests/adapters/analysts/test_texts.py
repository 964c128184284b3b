"""The one prompt and the one parser."""

import json

import pytest

from tests.adapters.analysts.cases import case, lost
from tests.adapters.analysts.stand_ins import view
from tradelore.adapters.analysts.questions import question_of
from tradelore.adapters.analysts.redaction import Redaction
from tradelore.adapters.analysts.replies import InvalidReplyError, proposal_of
from tradelore.adapters.settings import Values
from tradelore.core.domain.values import parse_text

GOOD = json.dumps(view())


@pytest.mark.parametrize("reply", [GOOD, f" {GOOD}\n", f"```json\n{GOOD}\n```\n", f"```\n{GOOD}\n```"])
def test_one_object_is_read_with_or_without_a_fence(reply):
    assert proposal_of(reply).model_dump() == view()


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "",
            "null",
            f"[{GOOD}]",
            GOOD * 2,
            f"Sure: {GOOD}",
            f"```\n{GOOD}\n```\n```\n{GOOD}\n```",
            "[" * 9000,
        ),
        '{"bias": "flat", ' + GOOD[1:],
        '{"bias": "long"}',
        *(GOOD.replace("0.7", number) for number in ("NaN", "Infinity", "1e999", "9" * 400, "9" * 5000)),
        *(json.dumps(view(size_factor=size)) for size in ("0.5", True, None, 1.0001, -0.1, [1])),
        *(json.dumps(view(bias=bias)) for bias in ("LONG", "theirs", 1, ["long"], "\ud800")),
        *(json.dumps(view(rationale=text)) for text in ("", "x" * 1001, "a\0", "\ud800", 5)),
        json.dumps(view(theirs=1)),
    ],
    ids=lambda reply: repr(reply[:40]),
)
def test_anything_else_is_refused_in_our_own_words(reply):
    with pytest.raises(InvalidReplyError) as error:
        proposal_of(reply)
    assert ("theirs" in str(error.value), error.value.reply) == (False, reply)


def test_of_a_trades_texts_only_the_rationale_is_passed_on():
    private = dict.fromkeys(("id", "account", "signal", "intent_id", "context", "notes"), "private")
    text = question_of(case(lost("Why\nnot\u202e", **private)), Redaction(Values())).text
    assert ("private" in text, '"untrusted_rationale": "Why not "' in text) == (False, True)


@pytest.mark.parametrize("character", ['"', "\x01", "\U0001f4c8", "\ud800"], ids=ascii)
def test_the_longest_prompt_is_storable_whole(character):
    question = question_of(case(*[lost(character * 20_000)] * 50), Redaction(Values()))
    assert len(json.loads(parse_text(question.text).split("\n\n")[1])["recalled_trades"]) == 10


def test_a_key_is_hidden_when_it_is_escaped_or_is_a_providers(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "of-a-provider")
    redaction = Redaction(Values(engine_password='pass"word'))
    assert redaction.clean('pass"word pass\\"word of-a-provider \ud800') == "*** *** *** \ufffd"
