"""The policy of the next try, from a preset, a form of numbers or TOML."""

from collections.abc import Mapping

from tradelore.core.domain.errors import InputError
from tradelore.core.gate.policy import PRESET_NAMES, Policy, policy_from_toml, preset

NUMBERS = {
    "expectancy": {
        "resize_edge": "Cut below edge",
        "resize_evidence": "Evidence to cut",
        "resize_factor": "Stake when cut",
        "block_edge": "Block below edge",
        "block_evidence": "Evidence to block",
        "probe_factor": "Stake of a probe",
    },
    "loss_count": {
        "resize_losses": "Losses to cut",
        "resize_factor": "Stake when cut",
        "block_losses": "Losses to block",
    },
}


def policy_asked(form: Mapping[str, str], shown: Policy, live: Policy, name: str) -> Policy:
    """Numbers are laid over the policy that was `shown`."""
    match form.get("from"):
        case "live":
            return live
        case "toml":
            return policy_from_toml(form.get("toml", ""), name=name, source="the policy")
        case "numbers":
            return _with_numbers(form, shown, name)
        case str(named) if named in PRESET_NAMES:
            return preset(named)
    raise InputError("choose a preset, or give the numbers or the TOML of a policy")


def changes(before: Policy, after: Policy) -> list[str]:
    old = before.document()
    return [
        f"{section}.{key} = {str(value).lower() if isinstance(value, int | float) else '…'}"
        for section, settings in after.document().items()
        if section != "name"
        for key in {**old[section], **settings}
        if (value := settings.get(key)) != old[section].get(key)
    ]


def _with_numbers(form: Mapping[str, str], policy: Policy, name: str) -> Policy:
    document = policy.document()
    for rule, settings in NUMBERS.items():
        document[rule]["enabled"] = rule in form
        for key, label in settings.items():
            kind = type(document[rule][key])
            try:
                document[rule][key] = kind(form.get(f"{rule}.{key}", ""))
            except ValueError:
                raise InputError(f"{label}: must be a {'whole ' * (kind is int)}number") from None
    return Policy.parse(document | {"name": name})
