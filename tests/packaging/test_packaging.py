"""Uses Weir as a project outside the checkout does."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = os.environ["WEIR_BUILD_DIR"]
BOOTSTRAP = os.environ["WEIR_BOOTSTRAP"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Packaging(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.scratch)
        cls.project = shutil.copytree(HERE / "project", cls.scratch / "project")
        run("cmake", "--install", BUILD, "--prefix", cls.scratch / "staged")
        # Nothing may remember where it was installed.
        cls.prefix = (cls.scratch / "staged").rename(cls.scratch / "prefix")

    def configure(self, name, *options):
        build = self.scratch / name
        run("cmake", "-G", "Ninja", "-S", self.project, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
        return build

    def check_counts(self, program):
        topic = f"packaging-{uuid.uuid4().hex[:12]}"
        run(self.prefix / "bin/weir", "topics", "create", topic, "-b", BOOTSTRAP)
        run(self.prefix / "bin/weir", "produce", "-b", BOOTSTRAP, "-t", topic, input="to be or\nnot to be\n")
        counts = run(program, BOOTSTRAP, topic, 6, env={**os.environ, "TMPDIR": str(self.scratch)}, timeout=120)
        self.assertEqual(sorted(counts.split()), ["be=1", "be=2", "not=1", "or=1", "to=1", "to=2"])
        self.assertNotIn("rdkafka", run("ldd", program, self.prefix / "bin/weir"))

    def test_word_count_links_through_find_package_and_pkg_config(self):
        build = self.configure("installed", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", build)
        self.check_counts(build / "count_words")

        search_path = f"{next(self.prefix.rglob('pkgconfig'))}:{os.environ.get('PKG_CONFIG_PATH', '')}"
        flags = run("pkg-config", "--cflags", "--libs", "weir-streams",
                    env={**os.environ, "PKG_CONFIG_PATH": search_path}).split()
        self.assertTrue(any(Path(flag[2:], "weir/streams.hpp").exists() for flag in flags if flag.startswith("-I")))
        run(os.environ["CXX"], next(build.rglob("count_words.cpp.o")), *flags, "-o", build / "by_pkg_config")
        self.check_counts(build / "by_pkg_config")

    def test_a_fetched_copy_adds_only_libraries_and_leaks_no_flags(self):
        repository = shutil.copytree(ROOT, self.scratch / "weir", ignore=shutil.ignore_patterns("build", ".git"))
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "--message", "Weir")):
            run(*git, *step)
        source = (f"-DWEIR_URL=file://{repository}", f"-DWEIR_COMMIT={run(*git, 'rev-parse', 'HEAD').strip()}")

        def compiled(*options):
            units = json.loads((self.configure("fetched", *source, *options) / "compile_commands.json").read_text())
            own = [unit["command"] for unit in units if "/weir-src/" not in unit["file"]]
            return {unit["file"].split("/weir-src/")[1].split("/")[0] for unit in units
                    if "/weir-src/" in unit["file"]}, own

        clients = {"protocol", "assignor", "client", "consumer", "producer"}
        modules, (command,) = compiled()
        self.assertEqual(modules, clients | {"streams"})
        self.assertEqual([word for word in command.split() if word.startswith(("-W", "-D", "-f"))], [])
        self.assertTrue(all(word.endswith("/include") for word in command.split() if word.startswith("-I")))
        self.assertEqual(compiled("-DWEIR_STREAMS=OFF"), (clients, []))

    def test_the_deb_has_the_files_and_names_what_they_need(self):
        run("cpack", "--config", f"{BUILD}/CPackConfig.cmake", "-B", self.scratch / "deb", "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
        package = next((self.scratch / "deb").glob("weir_*.deb"))
        files = run("dpkg-deb", "--contents", package)
        for name in ("usr/bin/weir", "usr/include/weir/streams.hpp", "weir-config.cmake", "weir-consumer.pc"):
            self.assertIn(name, files)
        depends = run("dpkg-deb", "--field", package, "Depends")
        for name in ("librocksdb-dev", "libisal-dev", "libstdc++6"):
            self.assertIn(name, depends)
