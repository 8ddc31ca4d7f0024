"""Writes the loops of the manual's pages as C++ functions for loops_test.cpp: extract_loops.py OUTPUT PAGE..."""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^( *)```cpp\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
TALKS_TO_BROKERS = re.compile(r"consumer\.poll\(|\.run\(stop\)|\bwhile \((running|!stop)")
HAS_ITS_OWN_CLUSTER = re.compile(r"\btesting::Simulator\b")
REPEATS = re.compile(r"\bwhile \(|\.run\(stop\)")
ADDRESS = '{.bootstrap_servers = {"localhost:9092"}}'
NAMES = re.compile(r'"(fills|copies|ledger|lines|word-counts|word-count)"')
# What a snippet may take for granted. Each is a method of Scene.
GIVEN = ("client", "consumer", "ledger", "producer", "running", "stop", "workers")
# The text that shows where a loop's results go.
KINDS = {'"word-counts"': "counts_words", '"copies"': "copies", "ledger.apply": "applies"}


def entry(page: Path, line: int, code: str) -> str:
    kind = next((kind for sign, kind in KINDS.items() if sign in code), None)
    if kind is None:
        return f'#error "{page.name}:{line}: add to {Path(__file__).name} where the results of this loop go"\n'
    commits_itself = "true" if re.search(r"\.commit\w*\(", code) else "false"
    code = NAMES.sub(r"scene.named(\g<0>)", code.replace(ADDRESS, "client"))
    code = f'\n#line {line} "{page}"\n{code}'
    if not REPEATS.search(code):
        code = f"while (running) {{{code}}}"
    statements = re.sub(r'//.*|"[^"]*"', "", code)
    bindings = "".join(f"[[maybe_unused]] auto&& {name} = scene.{name}();\n" for name in GIVEN
                       if re.search(rf"(?<![.\w]){name}\b", statements) and f"auto {name} =" not in code)
    return f'{{"{page.name}:{line}", Kind::{kind}, {commits_itself}, [](Scene& scene) {{\n{bindings}{code}}}}},\n'


def main() -> None:
    output, *pages = map(Path, sys.argv[1:])
    entries = []
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            if TALKS_TO_BROKERS.search(block[2]) and not HAS_ITS_OWN_CLUSTER.search(block[2]):
                entries.append(entry(page, text.count("\n", 0, block.start(2)) + 1, block[2]))
    source = "".join(entries)
    # An unchanged file is not compiled again.
    if not output.exists() or output.read_text(encoding="utf-8") != source:
        output.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
