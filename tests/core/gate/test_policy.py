import pytest
import tomli_w

from tradelore import InputError
from tradelore.core.gate.policy import PRESET_NAMES, policy_from_toml, preset


def read(text):
    return policy_from_toml(text, name="mine", source="mine.toml")


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_a_printed_policy_reads_back_as_itself(name):
    assert read(tomli_w.dumps(preset(name).document())).version == preset(name).version


def test_a_file_changes_only_what_it_names():
    policy = read("[expectancy]\nresize_factor = 0.3")
    assert (policy.expectancy.resize_factor, policy.expectancy.probe_factor) == (0.3, 0.25)
    assert policy.version != preset("default").version


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[expectancy]\nresize_facter = 0.3",
            "expectancy.resize_facter: unknown key; did you mean resize_factor",
        ),
        (
            "[expectancy]\nresize_factor = 1.5",
            "expectancy.resize_factor: 1.5 should be less than or equal to 1",
        ),
        ("[expectancy]\nprior_edge = nan", "expectancy.prior_edge"),
        ("[expectancy]\nblock_edge = 0.1", "block_edge is above resize_edge"),
        ('[expectancy]\nenabled = "no"', "expectancy.enabled"),
        ("[loss_count]\nblock_losses = 9", "never blocks"),
        ('extends = "strict"', "extends: 'strict' is not one of"),
        ("extends = [1]", "extends"),
        ("[limits.daily_los]\nmax = 1", "did you mean daily_loss"),
        (
            "[[limits.exposure]]\nmax = 1\nacount = 'a'",
            "limits.exposure.1.acount: unknown key; did you mean account",
        ),
        ("[limits.daily_loss]\nmax = -200", "must be greater than zero"),
        ("[limits.daily_loss]\nmax = 1\ntimezone = 'Mars'", "is not a time zone"),
        ("[limits.drawdown]\nhalt = true", "either max or max_percent"),
        ("[expectancy", "not valid TOML"),
    ],
)
def test_a_wrong_policy_is_refused_with_file_and_key(text, message):
    with pytest.raises(InputError, match=r"mine\.toml") as caught:
        read(text)
    assert message in str(caught.value)
