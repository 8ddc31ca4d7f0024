"""Checks C++ as a user's compiler sees it: with the public headers, and nothing else of the project."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE_FOLDERS = sorted(ROOT.glob("*/include"))


def complaints(source: str, *flags: str) -> str:
    """Empty if it compiles."""
    includes = [f"-I{folder}" for folder in INCLUDE_FOLDERS]
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-fsyntax-only", *flags, *includes, "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    return "" if result.returncode == 0 else result.stderr or f"the compiler ended with {result.returncode}"
