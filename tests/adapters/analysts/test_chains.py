import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.adapters.analysts.cases import analyst, case
from tests.adapters.analysts.stand_ins import SILENCE, Agent, in_turn, view
from tradelore.adapters.analysts.chains import Fallback, Strictest
from tradelore.adapters.analysts.outside import Unanswered
from tradelore.core.domain.errors import InputError
from tradelore.core.loop.analysis import Analysis, Proposal

PROPOSALS = st.builds(
    Proposal,
    bias=st.sampled_from(["long", "long", "short", "flat"]),
    confidence=st.floats(0, 1),
    size_factor=st.floats(0, 1),
    rationale=st.sampled_from(["Short.", "x" * 1000]),
)
ANALYSES = st.lists(
    st.builds(Analysis, analyst=st.just("a"), proposal=PROPOSALS | st.none())
    | st.just(Unanswered(analyst="a", proposal=None)),
    min_size=2,
    max_size=4,
)


def member(analyse):
    return SimpleNamespace(name="a", timeout_seconds=1, analyse=analyse)


def saying(analyses):
    return [member(lambda case, analysis=analysis: analysis) for analysis in analyses]


@given(ANALYSES)
def test_the_strictest_chain_never_proposes_more_than_any_member(analyses):
    proposal = Strictest(saying(analyses)).analyse(case()).proposal
    views = [analysis.proposal for analysis in analyses]
    assert (proposal is None) == (None in views)
    for each in views if proposal else ():
        assert proposal.bias in (each.bias, "flat")
        assert proposal.confidence <= each.confidence
        assert proposal.size_factor <= each.size_factor


@given(ANALYSES)
def test_a_fallback_chain_proposes_what_the_first_to_answer_does(analyses):
    answers = (each.proposal for each in analyses if not isinstance(each, Unanswered))
    assert Fallback(saying(analyses)).analyse(case()).proposal == next(answers, None)


def test_the_strictest_chain_asks_all_at_once_and_outlives_a_crash():
    together = threading.Barrier(2, timeout=5)
    analysis = Strictest([member(lambda case: together.wait() / 0)] * 2).analyse(case())
    assert (analysis.proposal, analysis.fault) == (None, "it failed with ZeroDivisionError")


def test_the_strictest_chain_takes_the_least_of_each_figure():
    with Agent(in_turn(view(confidence=0.99, size_factor=0.4))) as agent:
        analysis = analyst({"kind": "rules"}, {"kind": "http", "url": agent.url}).analyse(case())
    assert (analysis.analyst, len(analysis.attempts)) == ("rules and http", 1)
    assert (analysis.proposal.bias, analysis.proposal.confidence, analysis.proposal.size_factor) == (
        "long",
        0.75,
        0.4,
    )


@pytest.mark.parametrize(
    ("reply", "who", "bias"),
    [
        (SILENCE, "rules", "long"),
        (503, "rules", "long"),
        (view("flat"), "http", "flat"),
        ("Buy!", "http", None),
    ],
)
def test_the_rules_stand_in_only_for_an_agent_that_gave_no_answer(reply, who, bias):
    with Agent(in_turn(reply)) as agent:
        first = {"kind": "http", "url": agent.url, "timeout_seconds": 0.2 if reply is SILENCE else 30}
        analysis = analyst(first, {"kind": "rules"}, chain="fallback").analyse(case())
    assert (analysis.analyst, analysis.proposal and analysis.proposal.bias) == (who, bias)
    assert {attempt.analyst for attempt in analysis.attempts} == {"http"}


def test_members_need_names_of_their_own():
    with pytest.raises(InputError, match="give each a name"):
        analyst({"kind": "rules"}, {"kind": "rules"})
