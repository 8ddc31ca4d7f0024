"""What the Python tools share."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class ToolError(Exception):
    """A failure that is shown to the user as its message, without a traceback."""


def cache_directory(name: str) -> Path:
    """A folder that all of this user's checkouts share. Anything in it may be deleted between runs."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "weir" / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def cached(kind: str, name: str, create: Callable[[Path], None]) -> Path:
    """A folder in `cache_directory(kind)`. If it is missing, `create` makes it elsewhere, and only success moves it."""
    cache = cache_directory(kind)
    folder, partial = cache / name, cache / f"{name}.partial"
    with locked(cache):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            create(partial)
            partial.rename(folder)
    return folder


def digest(*files: Path) -> str:
    """A short name for what these files hold."""
    return hashlib.sha256(b" ".join(file.read_bytes() for file in files)).hexdigest()[:8]


def say(message: str) -> None:
    """Reports progress. Standard output is kept for results."""
    print(message, file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], timeout: float | None = None,
        environment: Mapping[str, str] | None = None) -> str:
    """Returns a command's standard output. If it fails, the error has the end of all that it wrote."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                              timeout=timeout, env={**os.environ, **(environment or {})})
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"cannot run {command[0]}: {error}") from error
    if done.returncode != 0:
        raise ToolError(f"{command[0]} exited with {done.returncode}:\n{last_lines(done.stdout + done.stderr)}")
    return done.stdout


def last_lines(text: str, count: int = 25) -> str:
    return "\n".join(text.splitlines()[-count:])


def install(*groups: str) -> None:
    """Installs what is missing of these groups of tools/install."""
    if subprocess.run([str(ROOT / "tools/install"), *groups]).returncode != 0:
        raise ToolError("cannot install the packages above")


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keeps other processes that lock the same directory waiting."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
