"""The manual's C++ compiles, and its links lead somewhere."""

import os
import re
import unittest
from pathlib import Path

from compiler import ROOT, complaints

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
CONTEXT = Path(__file__).with_name("manual_context.inc")
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include.*", re.MULTILINE)
# What C++ does not allow inside a function.
DECLARATIONS = re.compile(r"^(template\b|WEIR_JSON_SERDE\w*|WEIR_AVRO_\w*|int main\b)", re.MULTILINE)
WARNINGS = "-Wall -Wextra -Werror -Wno-unused-variable -Wno-unused-but-set-variable -Wno-unused-parameter".split()


def program(pages: dict[str, str]) -> str:
    """One translation unit of all C++ blocks, whose errors name the page and the line."""
    includes, parts = [], []
    for name, text in pages.items():
        namespace = re.sub(r"\W", "_", Path(name).name.lower())
        for block in BLOCK.finditer(text):
            if block[2] != "cpp":
                continue
            line = text.count("\n", 0, block.start(3)) + 1
            includes += INCLUDE.findall(block[3])
            code = f'\n#line {line} "{name}"\n{INCLUDE.sub("", block[3])}'
            if not DECLARATIONS.search(code):
                code = f"namespace manual::{namespace} {{ void line_{line}() {{{code}}} }}"
            parts.append(code)
    return "\n".join(includes + parts)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def links(page: Path) -> list[str]:
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))) if "://" not in link]


def leads_somewhere(page: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


class ManualTest(unittest.TestCase):
    def test_the_code_compiles(self) -> None:
        pages = {os.path.relpath(page, ROOT): page.read_text() for page in PAGES}
        source = program(pages)
        self.assertEqual(source.count("\n#line "), sum(len(re.findall("```c(pp|[+]{2})", x)) for x in pages.values()))
        if found := complaints(source, "-include", str(CONTEXT), *WARNINGS):
            self.fail(f"\n{found}\nWhat a snippet takes for granted is declared in {CONTEXT.name}.")

    def test_a_mistake_is_reported_with_its_page_and_line(self) -> None:
        page = "# Title\n\n```cpp\n#include <cstdlib>\nstd::exti(0);\n```\n"
        self.assertRegex(complaints(program({"docs/new.md": page})), r"docs/new.md:5:\d+: error: .*exti")

    def test_links_lead_somewhere(self) -> None:
        broken = [f"{page.name}: {link}" for page in PAGES for link in links(page) if not leads_somewhere(page, link)]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self) -> None:
        readme = ROOT / "README.md"
        self.assertEqual(set(PAGES) - {readme, *(ROOT / link for link in links(readme))}, set())
