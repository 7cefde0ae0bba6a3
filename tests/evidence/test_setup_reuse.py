"""When setup is left out of a tree, and when it must run again."""

import json
import os
import sys

import pytest

from earnest.config.schema import Check
from tests.support.verifying import verify

SITE = ".venv/lib/python3/site-packages"


@pytest.fixture
def setups(at_home, monkeypatch):
    """Counts the setups for a change, with stand-ins for npm and uv that run `install`."""

    def count(install, before, after, setup, check="true"):
        runs, folder = at_home.root / "setups", at_home.root / "bin"
        folder.mkdir()
        for name in ("npm", "uv"):
            (folder / name).write_text(f"#!/bin/sh\nset -e\necho >> {runs}\n{install}\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        at_home.commit(before)
        at_home.commit({"code.txt": "new", **after})
        evidence = verify(at_home, Check("tests", check, runner="exit"), setup=setup)
        assert all(result.passed for result in evidence.checks), evidence
        return len(runs.read_text())

    return count


@pytest.mark.parametrize(
    ("package", "also", "expected"),
    [
        ({}, "", 1),
        ({"scripts": {"prepare": "husky"}}, "mkdir -p .husky/_; touch .husky/_/h", 1),
        ({"scripts": {"postinstall": "node generate.js"}}, "", 2),
        ({"dependencies": {"kit": "file:./kit"}}, "", 2),
        ({}, "mkdir dist; touch dist/index.js", 2),
        ({}, "rm greeting.txt", 2),
    ],
    ids=["dependencies", "git hooks", "a script", "a copied folder", "a build", "a removal"],
)
def test_node(setups, package, also, expected):
    install = f"mkdir node_modules; touch node_modules/lib; {also}"
    assert (
        setups(install, {"package.json": json.dumps(package)}, {}, "npm ci", "ls node_modules/lib")
        == expected
    )


def installing(*record):
    rows = "\\n".join(f"{file},," for file in record)
    return f"""
        mkdir -p {SITE}/shop.dist-info .venv/bin shop.egg-info; ln -sf {sys.executable} .venv/bin/python
        touch shop.egg-info/PKG-INFO; cd {SITE}; touch {record[0]}; cd shop.dist-info
        echo '{{"url": "file:///tree"}}' > direct_url.json; echo 'shop = shop:main' > entry_points.txt
        printf '{rows}' > RECORD
    """


@pytest.mark.parametrize(
    ("record", "change", "expected"),
    [
        (["shop.pth", "../../../bin/shop"], {"extra.py": ""}, 1),
        (["shop.py"], {}, 2),
        (["shop.pth", "../../../bin/copied-script"], {}, 2),
        (["__editable___finder.py"], {"shop/cart.py": ""}, 1),
        (["__editable___finder.py"], {"extra.py": ""}, 2),
        (["shop.pth"], {"shop/__init__.py": "__version__ = '2'\n"}, 2),
        (["shop.pth"], {"needs.in": "more\n"}, 2),
    ],
    ids=["editable", "a copy", "a script", "a submodule", "a new module", "a new version", "a named file"],
)
def test_python(setups, record, change, expected):
    files = {"pyproject.toml": "file = 'needs.in'", "needs.in": "", "shop/__init__.py": "__version__ = '1'\n"}
    assert setups(installing(*record), files, change, "uv sync", "ls shop.egg-info/PKG-INFO") == expected


@pytest.mark.parametrize(("built", "expected"), [("shop.pth", 1), ("generated.py", 2)])
def test_pdm_s_build_folder_is_kept_if_it_only_points_at_the_source(setups, built, expected):
    install = f"mkdir -p .pdm-build; touch .pdm-build/.gitignore .pdm-build/{built}"
    install += installing("shop.pth", ".gitignore")
    assert setups(install, {"pyproject.toml": ""}, {}, "uv sync", f"ls .pdm-build/{built}") == expected


def test_bytecode_of_dependencies_is_kept_but_never_a_checks_own(setups):
    pyc = f"{SITE}/__pycache__/lib.{sys.implementation.cache_tag}.pyc"
    forge = f"mkdir {SITE}/__pycache__; echo forged > {pyc}"
    check = f"if test -e code.txt; then test -e {pyc} && ! grep forged {pyc}; else {forge}; fi"
    install = f"{installing('shop.pth')}\ntouch ../lib.py"
    assert setups(install, {"pyproject.toml": ""}, {}, "uv sync", check) == 1
