from hypothesis import given
from hypothesis import strategies as st

from tests.adapters.analysts.cases import analyst, case, lost

RULES = analyst()


def proposed(*recalled, **facts):
    return RULES.analyse(case(*recalled, **facts)).proposal


def test_the_default_gives_its_figures_and_logs_nothing():
    analysis = RULES.analyse(case(trend="down", sentiment="greed", funding=0.001))
    assert (analysis.analyst, analysis.attempts) == ("rules", ())
    assert analysis.proposal.model_dump() == {
        "bias": "long",
        "confidence": 0.6,
        "size_factor": 0.75,
        "rationale": "Long breakout of strength 0.60 against the trend, crowded by greed and funding of "
        "0.100%; the setup won 6 of 10.",
    }


@given(
    side=st.sampled_from(["long", "short"]),
    trend=st.sampled_from(["up", "down", "flat", "unknown"]),
    sentiment=st.sampled_from(["fear", "neutral", "greed", "unknown"]),
    strength=st.floats(0, 1),
    funding=st.none() | st.floats(-1, 1),
    wins=st.integers(0, 10_000),
    losses=st.integers(0, 10_000),
)
def test_only_a_weak_signal_against_the_trend_is_flat_whatever_the_record(**facts):
    proposal = proposed(**facts)
    if (facts["side"], facts["trend"]) in (("long", "down"), ("short", "up")) and facts["strength"] < 0.3:
        assert proposal.bias == "flat"
    else:
        assert proposal.bias == facts["side"]
        assert 0.5 <= proposal.confidence <= 0.95
        assert proposal.size_factor == proposed(**facts | {"wins": 0, "losses": 0}).size_factor


def test_the_base_rate_counts_and_the_recalled_trades_do_not():
    assert proposed(wins=2, losses=8).confidence < proposed().confidence
    assert proposed(*[lost("Never again.")] * 5) == proposed()


def test_a_crowd_counts_only_on_its_own_side():
    crowd = {"sentiment": "fear", "funding": -0.001}
    assert proposed(side="short", **crowd).confidence < proposed(**crowd).confidence == proposed().confidence
