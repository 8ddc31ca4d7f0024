"""Uses Weir as a project outside the checkout does."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path
from typing import Any

import other_asio

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = os.environ["WEIR_BUILD_DIR"]
BUILD_IN_CHECKOUT = Path(BUILD).relative_to(ROOT) if Path(BUILD).is_relative_to(ROOT) else "build"
BOOTSTRAP = os.environ["WEIR_BOOTSTRAP"]


def run(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


def commit_working_tree(repository: Path) -> str:
    """Makes a repository of the checkout as it is now, and returns its one commit."""
    run("git", "init", "--bare", repository)
    git = ("git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test",
           "-c", "user.email=test@example.invalid")
    excluded = repository / "excluded"
    excluded.write_text(f"/{BUILD_IN_CHECKOUT}/\n")
    run(*git, "-c", f"core.excludesFile={excluded}", "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Weir")
    return run(*git, "rev-parse", "HEAD").strip()


class Packaging(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.scratch)
        cls.project = shutil.copytree(HERE / "project", cls.scratch / "project")
        run("cmake", "--install", BUILD, "--prefix", cls.scratch / "staged")
        # Nothing may remember where it was installed.
        cls.prefix = (cls.scratch / "staged").rename(cls.scratch / "prefix")
        repository = cls.scratch / "weir.git"
        cls.from_git = (f"-DWEIR_URL={repository.as_uri()}", f"-DWEIR_COMMIT={commit_working_tree(repository)}")

    def configure(self, name: str, *options: str) -> Path:
        build = self.scratch / name
        run("cmake", "-G", "Ninja", "-S", self.project, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
        return build

    def pkg_config(self, package: str) -> list[str]:
        pc_files = next(self.prefix.rglob("pkgconfig"))
        search_path = f"{pc_files}:{os.environ.get('PKG_CONFIG_PATH', '')}"
        flags = run("pkg-config", "--cflags", "--libs", package, env={**os.environ, "PKG_CONFIG_PATH": search_path})
        return [*flags.split(), f"-Wl,-rpath,{pc_files.parent}"]

    def check_counts(self, program: Path) -> None:
        topic = f"packaging-{uuid.uuid4().hex[:12]}"
        run(self.prefix / "bin/weir", "topics", "create", topic, "-b", BOOTSTRAP)
        run(self.prefix / "bin/weir", "produce", "-b", BOOTSTRAP, "-t", topic, input="to be or\nnot to be\n")
        environment = {**os.environ, "STATE_DIRECTORY": str(self.scratch)}
        counts = run(program, BOOTSTRAP, topic, 6, env=environment, timeout=120)
        self.assertEqual(sorted(counts.split()), ["be=1", "be=2", "not=1", "or=1", "to=1", "to=2"])
        self.assertNotIn("rdkafka", run("ldd", program))

    def test_programs_link_through_find_package_and_pkg_config(self) -> None:
        build = self.configure("installed", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", build)
        self.check_counts(build / "count_words")

        flags = self.pkg_config("weir-streams")
        self.assertTrue(any(Path(flag[2:], "weir/streams.hpp").exists() for flag in flags if flag.startswith("-I")))
        run(os.environ["CXX"], next(build.rglob("count_words.cpp.o")), *flags, "-o", build / "by_pkg_config")
        self.check_counts(build / "by_pkg_config")

        run(os.environ["CXX"], next(build.rglob("with_registry.cpp.o")),
            *self.pkg_config("weir-schema_registry weir-producer"), "-o", build / "registry_by_pkg_config")
        for program in ("with_registry", "registry_by_pkg_config"):
            self.assertRegex(run(build / program, env={"KRB5_CONFIG": os.devnull}), "^hello\n.*cannot read the keytab")
            self.assertNotIn("rocksdb", run("ldd", build / program))
        self.assertNotRegex(run("ldd", build / "count_words"), "curl|gssapi")

    def test_a_program_brings_another_release_of_asio(self) -> None:
        program = self.scratch / "own_asio"
        run(os.environ["CXX"], "-std=c++20", f"-I{other_asio.headers()}", self.project / "own_asio.cpp",
            *self.pkg_config("weir-client"), "-o", program)
        self.assertEqual(run(program, BOOTSTRAP, timeout=120).splitlines(),
                         [f"Asio {other_asio.VERSION}", "Weir has reached the cluster", "Asio has reached a broker"])

    def test_word_count_builds_from_a_git_url(self) -> None:
        # Laid out like the checkout, for ccache. Cloning empties the folder, so the build's is made afterwards.
        clone, objects = self.scratch / "clone", self.scratch / "clone" / BUILD_IN_CHECKOUT
        layout = f"SOURCE_DIR;{clone};BINARY_DIR;{objects};PATCH_COMMAND;mkdir;-p;{objects}"
        build = self.configure("fetched", *self.from_git, f"-DWEIR_FETCH_OPTIONS={layout}",
                               f"-DCMAKE_PROJECT_weir_INCLUDE={BUILD}/tests/packaging/like_this_build.cmake")
        run("cmake", "--build", build)
        self.check_counts(build / "count_words")

    def test_a_fetched_copy_adds_only_libraries_and_leaks_no_flags(self) -> None:
        def compiled(*options: str) -> tuple[set[str], list[str]]:
            """The folders of Weir in which anything is compiled, and the commands for the project's own sources."""
            build = self.configure("configured", *self.from_git, *options)
            units = json.loads((build / "compile_commands.json").read_text())
            folders = [re.search(r"/weir-(?:src|build)/(\w+)", unit["file"]) for unit in units]
            return ({folder[1] for folder in folders if folder},
                    [unit["command"] for unit, folder in zip(units, folders) if not folder])

        clients = {"protocol", "assignor", "client", "consumer", "producer", "testing"}
        clients |= {"logins", "serde", "avro", "schema_registry"}
        modules, (command,) = compiled()
        self.assertEqual(modules, clients | {"streams"})
        self.assertEqual([word for word in command.split() if word.startswith(("-W", "-D", "-f", "-isystem"))], [])
        self.assertTrue(all(word.endswith("/include") for word in command.split() if word.startswith("-I")))
        self.assertEqual(compiled("-DWEIR_STREAMS=OFF"), (clients, []))
        fewest = compiled(*(f"-DWEIR_{part}=OFF" for part in ("STREAMS", "LOGINS", "SERDES", "SCHEMA_REGISTRY")))
        self.assertEqual(fewest, (clients - {"logins", "serde", "avro", "schema_registry"}, []))

    def test_a_fetched_copy_links_the_libraries_that_the_project_builds(self) -> None:
        build = self.configure("own_libraries", *self.from_git, "-DOWN_LIBRARIES=fmt;re2;simdjson")
        link = run("ninja", "-C", build, "-t", "commands", "count_words").splitlines()[-1]
        self.assertEqual(sorted(set(re.findall(r"\S*(?:-l|lib|_)(?:fmt|re2|simdjson)\S*", link))),
                         ["libown_fmt.a", "libown_re2.a", "libown_simdjson.a"])

    def test_no_program_links_librdkafka(self) -> None:
        programs = [program for program in Path(BUILD, "bin").iterdir() if program.name != "bench_librdkafka"]
        libraries = run("ldd", *programs)
        self.assertIn("libssl", libraries)
        self.assertNotIn("rdkafka", libraries)

    def test_the_deb_has_the_files_and_names_what_they_need(self) -> None:
        run("cpack", "--config", f"{BUILD}/CPackConfig.cmake", "-B", self.scratch / "deb", "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
        package = next((self.scratch / "deb").glob("weir_*.deb"))
        files = run("dpkg-deb", "--contents", package)
        for name in ("usr/bin/weir", "usr/include/weir/streams.hpp", "weir-config.cmake", "weir-consumer.pc"):
            self.assertIn(name, files)
        depends = run("dpkg-deb", "--field", package, "Depends")
        for name in ("librocksdb", "libisal", "libstdc++6"):
            self.assertIn(name, depends)
        # Only static libraries leave their dependencies for the user to link.
        for name in ("librocksdb-dev", "libisal-dev", "libsimdjson-dev"):
            self.assertEqual(name in depends, "libweir_streams.a" in files, name)
