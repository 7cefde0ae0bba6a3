"""Measures what `earnest queue` itself costs, with an agent that does its job at once.

    .venv/bin/python benchmarks/work_queue.py

The repository has the same files at every size: git's time for one item grows with the repository.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

EARNEST = str(Path(sys.executable).with_name("earnest"))
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
CONFIG = """
[run]
sandbox = "off"

[[executors]]
id = "instant"
harness = "command"
command = ["sh", "-c", 'cat > /dev/null; echo ported >> "$EARNEST_ITEM"']
"""


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=click.IntRange(1))
def main(sizes: tuple[int, ...]) -> None:
    sizes = sizes or (100, 1000)
    click.echo(f"{'items':>6}{'wall s':>9}{'CPU s':>9}{'CPU ms an item':>16}{'peak MB':>9}")
    for size in sizes:
        with tempfile.TemporaryDirectory(prefix="earnest-") as home:
            click.echo(measure(Path(home), size, max(sizes)))


def measure(home: Path, items: int, files: int) -> str:
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    config = home / ".config/earnest/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(CONFIG)
    repository = make_repository(home / "repository", env, items, files)
    job = ["--items", "*/*.in", "--prompt", "Port {item}", "--done", "grep -q ported {item}"]
    started = time.monotonic()
    with (home / "result.json").open("w") as result, (home / "progress").open("w") as progress:
        queue = subprocess.Popen(
            [EARNEST, "queue", *job, "--json"], cwd=repository, env=env, stdout=result, stderr=progress
        )
        _, status, usage = os.wait4(queue.pid, 0)
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    if status or len(json.loads((home / "result.json").read_text())["done"]) != items:
        raise click.ClickException(f"The queue did not finish:\n{(home / 'progress').read_text()[-2000:]}")
    return (
        f"{items:>6}{wall:>9.1f}{cpu:>9.1f}{1000 * cpu / items:>16.0f}{usage.ru_maxrss / MAXRSS_PER_MB:>9.1f}"
    )


def make_repository(root: Path, env: dict[str, str], items: int, files: int) -> Path:
    for number in range(files):
        file = root / str(number % 25) / f"{number}.{'in' if number < items else 'other'}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost"]
    for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], cwd=root, env=env, check=True)
    return root


if __name__ == "__main__":
    main()
