import pytest

from tests.support import activate, ask, call, lose, tables
from tradelore import ConflictError
from tradelore.core.operations.limits import QUERY_STATUS
from tradelore.core.operations.policies import OBSERVE_POLICY, QUERY_POLICY_HISTORY, ROLL_BACK_POLICY

pytestmark = pytest.mark.usefixtures("verified")


def test_an_observed_policy_is_logged_beside_the_live_one_and_binds_nothing(book, service):
    lose(book, 3)
    activate(service, "[memory]\nkeep = 0.5\n[limits.losing_streak]\nmax = 2\nhalt = true", OBSERVE_POLICY)
    verdict = ask(book)
    assert (verdict.action, verdict.observation.action, verdict.observation.policy) == (
        "allow",
        "block",
        "mine",
    )
    assert "lost 3 trades in a row" in verdict.observation.rationale
    assert call(service, QUERY_STATUS).halts == ()
    call(service, OBSERVE_POLICY)
    assert ask(book).observation is None
    assert tables(service, "tracks") == {"tracks": []}


def test_an_observed_policy_spends_none_of_the_live_ones_probes(book, service, clock):
    lose(book, 10)
    activate(service, "[expectancy]\nprobe_after = 2", OBSERVE_POLICY)
    factors = []
    for _ in range(4):
        verdict = ask(book)
        factors.append((verdict.stake_factor, verdict.observation.stake_factor))
        clock.advance(hours=1)
    assert factors == [(0, 0), (0, 0.25), (0, 0), (0.25, 0)]


def test_rolling_back_walks_through_earlier_policies_and_every_step_is_logged(book, service):
    activate(service, 'extends = "default"', OBSERVE_POLICY, name="first")
    assert activate(service, 'extends = "default"', name="first").observed_policy is None
    activate(service, 'extends = "default"', name="second")
    assert [call(service, ROLL_BACK_POLICY).policy.name for _ in range(2)] == ["first", "default"]
    with pytest.raises(ConflictError, match="none to roll back to"):
        call(service, ROLL_BACK_POLICY)
    assert [(step.action, step.policy) for step in reversed(call(service, QUERY_POLICY_HISTORY).steps)] == [
        ("activated", "default"),
        ("observed", "first"),
        ("activated", "first"),
        ("stopped observing", None),
        ("activated", "second"),
        ("rolled back to", "first"),
        ("rolled back to", "default"),
    ]
