"""Calls the verifier in this process, on a small Python project."""

import sys

import anyio

from earnest.config.schema import Check
from earnest.evidence.config import CheckConfig
from earnest.evidence.verifier import Verifier
from earnest.git.repository import Repository
from earnest.system.launcher import Launcher

# Loading this environment's plugins would take most of each run.
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"

SHOP = "def total(prices, discount=0):\n    return sum(prices)\n"
FIXED = SHOP.replace("sum(prices)", "sum(prices) - discount")
BROKEN = SHOP.replace("sum(prices)", "prices[0]")
TEST_ONE = "from shop import total\n\n\ndef test_one():\n    assert total([5]) == 5\n"
TEST_MANY = "\n\ndef test_many():\n    assert total([1, 2, 3]) == 6\n"
OLD_TESTS = TEST_ONE + TEST_MANY
NEW_TEST = "from shop import total\n\n\ndef test_discount():\n    assert total([10], 3) == 7\n"
FILES = {"shop.py": SHOP, "tests/test_shop.py": OLD_TESTS}


def verifier(project, *checks, fresh=False, sandbox="off", **rules):
    """A check is a `Check` or a command."""
    checks = tuple(Check("tests", check) if isinstance(check, str) else check for check in checks)
    repository = Repository.containing(project.repo)
    launcher = Launcher(sandbox, registry=repository.state_dir / "processes")
    return Verifier(repository, CheckConfig(checks=checks, **rules), launcher, fresh=fresh)


def verify(project, *checks, base="HEAD~1", head="HEAD", **options):
    commits = project.git("rev-parse", base, head).split()
    return anyio.run(verifier(project, *checks, **options).verify, *commits)


def found(evidence, severity=None):
    return {(f.kind, f.subject) for f in evidence.findings if severity in (None, f.severity)}
