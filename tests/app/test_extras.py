import sys

import pytest

from tests.support.commands import InProcessProject


@pytest.mark.parametrize(
    ("command", "module", "extra"),
    [("serve", "mcp", "mcp"), ("dashboard", "uvicorn", "web"), ("worker", "temporalio", "fleet")],
)
def test_a_missing_extra_says_how_to_install_it(tmp_path, clean_path, monkeypatch, command, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    done = InProcessProject(tmp_path, clean_path).earnest(command)
    assert (done.returncode, f"`{extra}` extra" in done.stderr, "'.[all]'" in done.stderr) == (2, True, True)
