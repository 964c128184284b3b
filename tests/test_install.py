"""The package as users get it: built, installed elsewhere, and run away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the working tree, as it would be committed."""
    shutil.copytree(ROOT / "src", folder / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init", "--quiet"), ("add", "."), ("commit", "--quiet", "--no-gpg-sign", "--message=all")):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, source(tmp_path / "source"))
    environment = os.environ | {"PYTHONPATH": str(site)}
    origin = run(sys.executable, "-c", "import tradelore; print(tradelore.__file__)", env=environment)
    assert Path(origin.strip()).is_relative_to(site)
    assert (site / "tradelore" / "py.typed").exists()
    command = shutil.which("tradelore", path=site / "bin")
    report = json.loads(run(command, "demo", "--json", "--html", "demo.html", env=environment))
    assert report["verdict"]["action"] == "block"
    assert (tmp_path / "demo.html").stat().st_size > 1_000_000
