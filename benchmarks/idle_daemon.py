"""The memory of an idle daemon that looks after one open pull request, on the GitLab double.

From the repository's root: python -m benchmarks.idle_daemon [LOOKS]
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.support.daemons import LABEL, standing
from tests.support.forges.gitlab import GitLabSite
from tests.support.project import Project, eventually, system_path


def measure(project: Project, site: GitLabSite, looks: int) -> None:
    number = site.issue(labels=LABEL)
    daemon = psutil.Process(project.start("daemon", "--interval", "1ms").pid)
    eventually(lambda: standing(project, number) == "ready")
    site.requests.clear()
    for goal in range(looks // 5, looks + 1, looks // 5):
        while (done := sum(request.path.endswith("/issues") for request in site.requests)) < goal:
            time.sleep(0.5)
        print(f"{done:6} looks  {daemon.memory_info().rss / 1e6:.1f} MB  {daemon.num_fds()} open files")
    print("Requests by status:", dict(Counter(request.status for request in site.requests)))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project, site = Project(folder, system_path(folder / "bin")), GitLabSite(folder)
        try:
            measure(project, site.attach(project), int(sys.argv[1]) if sys.argv[1:] else 1000)
        finally:
            project.close()
            site.shut_down()


if __name__ == "__main__":
    main()
