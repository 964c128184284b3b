"""Run Tradelore, or its tests, from a clone. Needs only Python 3.11 or newer; it sets up the rest.

python run.py demo    any `tradelore` command
python run.py test    the tests; further arguments go to pytest
python run.py lint    ruff, mypy and import-linter
"""

import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "constraints.txt"
LINTERS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - This file is what an old Python would be given.
        sys.exit(f"Tradelore needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["lint"]:
        install("dev")
        return max([call(SCRIPTS / tool, *flags, cwd=ROOT) for tool, *flags in LINTERS])
    if arguments[:1] == ["test"]:
        install("dev")
        install_browser()
        return call(SCRIPTS / "pytest", "-n", "auto", "--maxprocesses=4", *arguments[1:], cwd=ROOT)
    install()
    return call(SCRIPTS / "tradelore", *arguments)


def install(extra: str = "") -> None:
    """Into `.venv`, again only when the declared dependencies have changed."""
    declared = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    stamp = VENV / f"installed-{extra}-{sha256(declared).hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Installing into .venv; this happens once.", file=sys.stderr)
    if not shutil.which("pip", path=SCRIPTS) and set_up(sys.executable, "-m", "venv", VENV):
        sys.exit("Could not create .venv. On Debian or Ubuntu, install the package python3-venv.")
    target = f"{ROOT}[{extra}]" if extra else ROOT
    pip = (SCRIPTS / "python", "-m", "pip", "--disable-pip-version-check")
    if set_up(*pip, "install", "--quiet", "--constraint", CONSTRAINTS, "--editable", target):
        sys.exit("Could not install the dependencies; pip's message is above.")
    stamp.touch()


def install_browser() -> None:
    """Where this cannot be done, the browser tests skip by name; in CI they fail."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    if not shutil.which("chromium") and is_root and shutil.which("apt-get"):
        set_up("apt-get", "update", "-qq")
        set_up("apt-get", "install", "-y", "-qq", "--no-install-recommends", "chromium")


def set_up(*command: str | Path) -> int:
    """Its output goes to standard error, to keep a command's JSON clean."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=environment)


def call(*command: str | Path, cwd: Path | None = None) -> int:
    with subprocess.Popen(command, cwd=cwd) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # The command got it too, and may need a moment to stop.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
