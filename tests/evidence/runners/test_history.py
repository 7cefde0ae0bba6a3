import subprocess
import sys
from pathlib import Path

HISTORY = Path(__file__).parents[3] / "benchmarks/history.py"


def test_the_history_benchmark_tallies_each_commit_and_resumes(project, tmp_path):
    def tally():
        command = [sys.executable, HISTORY, project.repo, "--out", out]
        return subprocess.run(command, env=project.env, stdout=subprocess.PIPE, text=True, check=True).stdout

    out = tmp_path / "results.jsonl"
    project.commit({"greeting.txt": "Go away\n"}, "Be rude")
    assert " failed       Be rude\n" in tally()
    project.commit({"greeting.txt": "Hello again\n"}, "Be kind")

    assert " s: 1 failed, 1 confirmed\n" in tally()
    assert len(out.read_text().splitlines()) == 2
