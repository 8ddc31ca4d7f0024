"""A Python environment with the libraries that judge Weir's bytes and signatures."""

import sys
import venv
from pathlib import Path

from common import cached, digest, install, run, say

REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")
INTERPRETER = "bin/python"


def create(environment: Path) -> None:
    install("pip")
    say("Downloading the Python judges with pip")
    venv.create(environment, symlinks=True)
    run([sys.executable, "-m", "pip", "--python", environment / INTERPRETER, "install", "--quiet",
         "--disable-pip-version-check", "--only-binary=:all:", "--requirement", REQUIREMENTS], timeout=1800)


def interpreter() -> Path:
    return cached("python", f"judges-{sys.implementation.cache_tag}-{digest(REQUIREMENTS)}", create) / INTERPRETER
