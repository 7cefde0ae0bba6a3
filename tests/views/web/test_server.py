import re
import signal
import sys

import httpx
import pytest

from earnest.views.web.server import listen
from tests.support.browser import dashboard
from tests.support.project import eventually
from tests.support.stories import Story, journal_of


@pytest.fixture(scope="module")
def web(address):
    with httpx.Client(base_url=address, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("127.0.0.1", 200), ("example.com", 400), ("localhost.example.com", 400)],
)
@pytest.mark.parametrize("path", ["/", "/static/live.js"])
def test_only_this_machines_own_names_are_answered(web, path, host, status):
    response = web.get(path, headers={"Host": host})
    assert response.status_code == status
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "unsafe" not in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("POST", "/issues/1", 405, "Not Allowed"),
        ("GET", "/issues/9", 404, "has not run 9"),
        ("GET", "/issues/%3Cb%3E/diff", 404, "has not run &lt;b&gt;"),
        ("GET", "/issues/1/logs?file=../../journal.db", 404, "no such log"),
        ("GET", "/issues/1/logs?from=-1", 400, "number of bytes"),
        ("GET", "/issues/1/resume", 405, "Not Allowed"),
        ("POST", "/issues/4/resume", 403, "--read-only"),
        ("GET", "/static/..%2Fserver.py", 404, "Not Found"),
        ("GET", "/stats?since=soon", 400, "one of 7d, 30d, 90d"),
    ],
)
def test_what_is_not_there_is_refused_in_words(web, method, path, status, words):
    response = web.request(method, path)
    assert (response.status_code, words in response.text) == (status, True)


def test_a_page_that_has_not_changed_is_not_sent_again(web, monkeypatch):
    monkeypatch.setattr("earnest.views.web.server._CLOCKS_SECONDS", 1e12)
    assert web.get("/", headers={"If-None-Match": web.get("/").headers["ETag"]}).status_code == 304


def test_a_long_lane_is_cut_until_all_are_asked_for(web, monkeypatch):
    monkeypatch.setattr("earnest.views.web.pages._MOST_IN_A_LANE", 1)
    assert [web.get(path).text.count('id="issue-') for path in ("/", "/?all")] == [2, 4]
    assert "Show all 2" in web.get("/").text


def test_a_long_diff_or_log_says_that_it_is_cut(web, monkeypatch):
    monkeypatch.setattr("earnest.views.web.change._MOST_DIFF_BYTES", 60)
    monkeypatch.setattr("earnest.views.web.logs._MOST_BYTES", 5)
    assert "Cut short" in web.get("/issues/1/diff").text
    assert 'id="log-cut" data-keep>' in web.get("/issues/1/logs").text
    assert 'id="log-cut" data-keep hidden>' in web.get("/issues/1/logs?from=0").text


def test_the_agents_stream_has_the_timelines_clock(web):
    assert re.search(r'id="log">\n\d\d:\d\d:\d\d &lt;img', web.get("/issues/3/logs").text)


def test_the_figures_follow_each_event_and_a_kill(project):
    with dashboard(project) as address, journal_of(project) as journal:

        def states():
            page = httpx.get(f"{address}stats", trust_env=False, timeout=60).text
            return re.findall(r"<p><span>(\w+)</span>", page)

        story = Story(journal).held().begin("exec")
        with story.lock:
            assert states() == ["running"]
        assert states() == ["interrupted"]
        story.end()
        assert states() == ["ready"]


def test_looking_makes_no_journal_and_a_damaged_one_is_explained(project):
    state = project.repo / ".git/earnest"
    with dashboard(project) as address, httpx.Client(base_url=address, trust_env=False) as web:
        assert all("Nothing has run here yet" in web.get(path).text for path in ("/", "/stats"))
        assert not state.exists()
        state.mkdir()
        (state / "journal.db").write_text("not a database" * 100)
        response = web.get("/")
    assert (response.status_code, "journal.db is damaged" in response.text) == (500, True)


def test_a_busy_port_is_told_with_the_way_out(history):
    with listen(0) as taken:
        host, port = taken.getsockname()
        done = history.earnest("dashboard", "--port", port, "--no-open")
    assert (host, done.returncode, done.stdout) == ("127.0.0.1", 2, "")
    assert f"Port {port} is in use" in done.stderr
    assert "--port 0" in done.stderr


def test_the_command_opens_the_browser_and_stops_quietly(project):
    opener = project.root / ("open" if sys.platform == "darwin" else "xdg-open")
    opener.write_text(f'#!/bin/sh\necho "$1" > {project.root}/url; touch {project.root}/opened\n')
    opener.chmod(0o755)
    project.env["PATH"] = f"{project.root}:{project.env['PATH']}"
    process = project.start("dashboard", "--port", 0)
    address = re.search(r"http://\S+", process.stdout.readline())[0]
    assert re.fullmatch(r"http://127.0.0.1:\d+/#key=[\w-]{32}", address)
    assert httpx.get(address, trust_env=False, timeout=60).status_code == 200
    eventually((project.root / "opened").exists)
    assert (project.root / "url").read_text() == f"{address}\n"
    process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == (("", ""), 130)


def test_a_read_only_dashboard_has_no_key_and_no_forms(history):
    process = history.start("dashboard", "--port", 0, "--no-open", "--read-only")
    address = re.search(r"http://\S+", process.stdout.readline())[0]
    page = httpx.get(f"{address}issues/4", trust_env=False, timeout=60).text
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert address.endswith("/") and "<form" not in page and "earnest resume 4" in page
