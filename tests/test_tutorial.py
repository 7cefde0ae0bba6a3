"""Runs the commands of docs/tutorial.md, and compares what they print with what the page shows."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMIT_OR_TIME = re.compile(r"\b[0-9a-f]{12,40}\b|\([\dms]+\)|\d\d:\d\d:\d\d")

FREE = """\
def total(prices):
    goods = sum(prices)
    if goods >= 5000:
        return goods
    return goods + 490
"""
TESTS = """\
import unittest
import basket

class Totals(unittest.TestCase):
    def test_shipping_is_added(self):
        self.assertEqual(basket.total([1000]), 1490)

    def test_large_orders_ship_for_free(self):
        self.assertEqual(basket.total([6000]), 6000)
"""
EMPTY_TEST = """
    def test_an_empty_basket_costs_nothing(self):
        self.assertEqual(basket.total([]), 0)
"""


def met(*claims):
    keys = ("id", "evidence", "demands")
    return {"say": {"criteria": [{"status": "met", **dict(zip(keys, c, strict=True))} for c in claims]}}


SCRIPT = {
    "spec": [{"say": {"plan": "Change `total`, and add a test."}}],
    "1:exec": [
        {
            "write": {"basket.py": FREE, "test_basket.py": TESTS},
            "say": {"summary": "Goods worth 5000 cents or more now ship for free."},
        }
    ],
    "1:qa": [
        met(
            ("AC-1", "test_large_orders_ship_for_free", "change"),
            ("AC-2", "Shipping is added as before.", "no_change"),
        )
    ],
    "2:exec": [{"write": {"basket.py": FREE.replace(" + 490", ""), "test_basket.py": TESTS + EMPTY_TEST}}],
    "2:loop": [{}, {"write": {"basket.py": FREE.replace("5000:", "5000 or not prices:")}}],
    "2:qa": [
        met(
            ("AC-1", "test_an_empty_basket_costs_nothing", "change"),
            ("R-1", "test_shipping_is_added", "no_change"),
        )
    ],
}


def lines(text):
    return COMMIT_OR_TIME.sub("...", text).strip().splitlines()


def test_the_tutorial_shows_what_its_commands_print(project):
    project.script(SCRIPT)
    folder, printed = project.root, ""
    for language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if language == "sh":
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(["sh", "-ec", text], cwd=folder, env=project.env, text=True, **pipes)
            assert done.returncode == ("# exits with 1" in text), done.stdout
            folder, printed = project.root / "shop", done.stdout
        elif language == "markdown":
            assert lines(text) == lines(printed), printed
        else:
            rest = iter(lines(printed))
            assert [line for line in lines(text) if line not in rest] == [], printed
    assert project.phases() == ["spec", "exec", "qa", "spec", "exec", "loop", "loop", "qa"]
