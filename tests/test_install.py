"""Each way to install gives a warpcheck that an ordinary user can run, far from the checkout."""

import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, NOBODY, ROOT, nvcc, run


@pytest.fixture
def place():
    with tempfile.TemporaryDirectory(prefix="it's a place ") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def make(*words):
    # `-o all` keeps a parallel test from rebuilding what the others are using.
    result = run(["make", "-s", "-o", "all", f"BUILD={BUILD}", *words], {"MAKEFLAGS": ""}, cwd=ROOT)
    assert result.returncode == 0, result.stderr


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def assert_works(prefix, place):
    program = shutil.copy(nvcc("shim/faults.cu", "-g"), place)
    by_name = {"LD_LIBRARY_PATH": prefix / "lib", "LD_PRELOAD": "libwarpcheck.so"}
    for command, env in ([prefix / "bin/warpcheck", "run", program], {}), ([program], by_name):
        env |= {"WARPCHECK_OPTIONS": "--device cpu --fail-on warning", "LD_DEBUG": "libs"}
        result = run(command, env, cwd=place, **NOBODY)
        assert (result.returncode, result.stdout) == (1, "worked\n"), result.stderr
        assert "faults.cu:" in result.stderr and "[memory-leak]" in result.stderr
        assert f"calling init: {BUILD}" not in result.stderr


def test_install_and_uninstall(place):
    prefix = place / "my tools"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib/libother.so").touch()
    make("install", f"PREFIX={prefix}")
    assert "share/man/man1/warpcheck.1" in files_in(prefix)
    assert_works(prefix, place)
    make("uninstall", f"PREFIX={prefix}")
    assert files_in(prefix) == ["lib/libother.so"]


def test_a_staged_install_stays_in_its_folder_and_can_be_moved(place):
    make("install", f"DESTDIR={place / 'stage'}", "PREFIX=/opt/warpcheck")
    assert all(name.startswith("stage/opt/warpcheck/") for name in files_in(place))
    assert_works((place / "stage/opt/warpcheck").rename(place / "moved"), place)


def test_the_tarball(place):
    with tarfile.open(BUILD / "dist/warpcheck-linux-x86_64.tar.gz") as archive:
        archive.extractall(place)
    assert_works(place / "warpcheck", place)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_package(place):
    make("deb")
    package = max(BUILD.glob("dist/warpcheck_*.deb"), key=lambda path: path.stat().st_mtime)
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert all(name in depends for name in ("libc6", "libcapstone", "libdw1", "libunwind8"))
    assert run(["dpkg-deb", "--extract", package, place / "root"]).returncode == 0
    assert_works(place / "root/usr", place)
