import subprocess
import sys
from pathlib import Path

HISTORY = Path(__file__).parents[3] / "benchmarks/history.py"


def test_the_history_benchmark_tallies_the_verdict_on_each_commit(project):
    project.commit({"greeting.txt": "Go away\n"}, "Be rude")
    project.commit({"greeting.txt": "Hello again\n"}, "Be kind")

    done = subprocess.run(
        [sys.executable, HISTORY, project.repo], env=project.env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert " failed       Be rude\n" in done.stdout
    assert " s: 1 failed, 1 confirmed\n" in done.stdout
