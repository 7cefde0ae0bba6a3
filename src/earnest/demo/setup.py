"""Sets the demo up in a folder of its own."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import tomli_w

from earnest.config.schema import Check, Executor, Settings
from earnest.core.options import Options
from earnest.git.cli import Git
from earnest.git.repository import Repository

_HERE = Path(__file__).parent
_CHECK = Check("tests", f"{shlex.quote(sys.executable)} -m unittest")

SCRIPTED = Settings(
    run=Options(sandbox="off"),
    checks=(_CHECK,),
    executors=(Executor("scripted", "command", (sys.executable, "-I", str(_HERE / "agent.py"))),),
)


async def set_up(folder: Path) -> tuple[Repository, Path]:
    """The repository and its issue's file. The worktrees go in `folder` too."""
    root = shutil.copytree(_HERE / "shop", folder / "shop", ignore=shutil.ignore_patterns("__pycache__"))
    (root / "earnest.toml").write_text(tomli_w.dumps({"checks": [{"name": _CHECK.name, "run": _CHECK.run}]}))
    git = Git(root, ("user.name=Earnest", "user.email=earnest@localhost"))
    await git.run("init", "--quiet", "--initial-branch=main")
    await git.run("config", "commit.gpgSign", "false")
    await git.run("add", "--all")
    await git.run("commit", "--quiet", "--message=Add up a basket")
    issue = Path(shutil.copy(_HERE / "issue.md", folder / "1-free-shipping.md"))
    return replace(Repository.containing(root), data_home=folder / "trees"), issue
