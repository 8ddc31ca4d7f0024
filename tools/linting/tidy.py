"""Runs clang-tidy, and remembers by content which translation units were clean."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, cache_directory, run, say

CLANG_TIDY = "clang-tidy-19"
BUILD = ROOT / "build/lint"
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
# The flags are GCC's, and a header may be checked as a file of its own.
EXTRA_FLAGS = ("-xc++", "-Wno-unknown-warning-option", "-Wno-pragma-once-outside-header")


@functools.cache
def content(path: Path) -> str:
    return path.read_text(errors="surrogateescape")


@functools.cache
def included_by(path: Path, search_path: tuple[Path, ...]) -> list[Path]:
    """Conditions are ignored, so this may name too many headers, but never too few."""
    candidates = (folder / name for name in INCLUDE.findall(content(path)) for folder in (path.parent, *search_path))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


@dataclass(frozen=True)
class Unit:
    path: Path
    flags: tuple[str, ...]

    @functools.cached_property
    def files(self) -> set[Path]:
        """The unit and every header of the project that it reaches."""
        search_path = tuple(Path(flag[2:]) for flag in self.flags if flag.startswith(f"-I{ROOT}"))
        found, pending = {self.path}, [self.path]
        while pending:
            new = set(included_by(pending.pop(), search_path)) - found
            found |= new
            pending.extend(new)
        return found

    def closeness_to(self, other: Path) -> int:
        sources = (file for file in self.files if file.suffix == ".cpp")
        return max((len(os.path.commonpath([source, other])) for source in sources), default=0)

    def key(self, tool_version: str) -> str:
        """Covers all that decides the result, but not where the checkout is."""
        configs = {folder / ".clang-tidy" for file in self.files for folder in file.parents
                   if folder.is_relative_to(ROOT) and (folder / ".clang-tidy").exists()}
        inputs = [tool_version, [flag.replace(str(ROOT), "") for flag in (str(self.path), *self.flags)],
                  [(os.path.relpath(file, ROOT), content(file).replace(str(ROOT), ""))
                   for file in sorted(self.files | configs)]]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def generate_headers_for(files: Iterable[Path]) -> None:
    """Makes the headers that the build generates, if any of `files` includes one. That builds the weir command."""
    targets = re.findall(r"^([^/].*\.hpp): CUSTOM_COMMAND$", run(["ninja", "-C", BUILD, "-t", "targets", "all"]),
                         re.MULTILINE)
    included = {name for file in files for name in INCLUDE.findall(content(file))}
    if wanted := [target for target in targets if any(target.endswith(f"_avro/{name}") for name in included)]:
        run(["ninja", "-C", BUILD, *wanted], timeout=3600)


def compiled_units() -> list[Unit]:
    run(["cmake", "--preset", "release", "-S", ROOT, "-B", BUILD, "-DWEIR_BENCHMARKS=ON"])
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        units.append(Unit(Path(entry["file"]), (*words[1:words.index("-o")], *EXTRA_FLAGS)))
    return units


def units_covering(files: Iterable[Path], compiled: list[Unit]) -> list[Unit]:
    """A file is checked through a unit that includes it. Anything else takes the flags of its nearest unit."""
    wanted = set(files)
    sources = {file for file in wanted if file.suffix == ".cpp"}
    units = [unit for unit in compiled if unit.files & sources]
    covered = {file for unit in units for file in unit.files}
    for file in sorted(wanted - covered):
        if file not in covered:
            candidates = [unit for unit in compiled if file in unit.files]
            nearest = max(candidates or compiled, key=lambda unit: unit.closeness_to(file))
            units.append(nearest if candidates else Unit(file, nearest.flags))
            covered |= units[-1].files
    return units


def check_unit(unit: Unit, clean_mark: Path) -> bool:
    done = subprocess.run([CLANG_TIDY, "--quiet", str(unit.path), "--", *unit.flags], cwd=ROOT, capture_output=True,
                          text=True, errors="replace")
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    # A file that was edited meanwhile may not be the one that the key describes.
    if all(file.read_text(errors="surrogateescape") == content(file) for file in unit.files):
        clean_mark.touch()
    return True


def check(files: list[Path]) -> bool:
    cache = cache_directory("clang-tidy")
    version = run([CLANG_TIDY, "--version"]).strip().splitlines()[0]
    compiled = compiled_units()
    generate_headers_for({file for unit in units_covering(files, compiled) for file in unit.files})
    # What was just generated is now among the units' files.
    included_by.cache_clear()
    units = [Unit(unit.path, unit.flags) for unit in units_covering(files, compiled)]
    marks = {unit: cache / unit.key(version) for unit in units}
    pending = [unit for unit, mark in marks.items() if not mark.exists()]
    say(f"clang-tidy: {len(pending)} to check, {len(marks) - len(pending)} known to be clean")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda unit: check_unit(unit, marks[unit]), pending)))
