"""A policy's way into force: tried on history, observed beside the live one, activated, rolled back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tradelore.core.gate.policy import Policy
from tradelore.core.operations.configuration import Configuration
from tradelore.core.operations.operation import READERS, Limit, Operation, Request


class ActivatePolicy(Request):
    """Make a policy the one that the gate applies."""

    policy: Policy


class ObservePolicy(Request):
    """Have a policy judge every intent beside the live one, binding nothing. Without a policy, stop."""

    policy: Policy | None = None


class RollBackPolicy(Request):
    """Return to the policy that was live before this one. Repeating it goes further back."""


class PolicyHistoryRequest(Request):
    """What was done with policies, newest first."""

    limit: Limit = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class PolicyStep:
    at: datetime
    actor: str
    action: Literal["tried", "observed", "stopped observing", "activated", "rolled back to"]
    policy: str | None
    policy_version: str | None
    conclusion: str | None
    """What trying it on history found."""


@dataclass(frozen=True, slots=True)
class PolicyHistory:
    steps: tuple[PolicyStep, ...]


ACTIVATE_POLICY = Operation("activate_policy", ActivatePolicy, Configuration, writes=True)
OBSERVE_POLICY = Operation("observe_policy", ObservePolicy, Configuration, writes=True)
ROLL_BACK_POLICY = Operation("roll_back_policy", RollBackPolicy, Configuration, writes=True)
QUERY_POLICY_HISTORY = Operation("query_policy_history", PolicyHistoryRequest, PolicyHistory, roles=READERS)
