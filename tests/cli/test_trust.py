import shutil

import pytest

from earnest.cli.settings import settings_for
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from tests.support.commands import output_of


def needs_trust(project, text, folder=None):
    folder = folder or project.repo
    (folder / "earnest.toml").write_text(text)
    try:
        settings_for(Repository.containing(folder), needs_agent=False)
    except EarnestError as error:
        assert "earnest trust" in error.fix, error
        return True
    return False


def executor(fields, name="a"):
    return f'executors = [{{ id = "{name}", harness = "claude", {fields} }}]'


def test_what_reaches_beyond_the_repository_needs_trust_once(at_home):
    at_home.configure({"id": "mine"}, {"id": "off", "disabled": True}, run={"sandbox": "required"})
    (at_home.repo / "link.md").symlink_to(at_home.issue())
    for text in (
        executor('command = ["./run"]'),
        executor('flags = ["--yes"]'),
        executor('env.A = "${B}"'),
        executor('base_url = "https://models.example"'),
        executor('health = "https://models.example"'),
        executor('model = "m"', "mine"),
        executor('model = "m"', "off"),
        'mcp_servers.db.command = ["db"]',
        'workspace.pass_env = ["*"]',
        'sandbox.writable = ["~"]',
        'sandbox.allow = ["example.com"]',
        *(
            f'services = [{{ name = "a", run = "serve {{port}}", env.{name} = "x" }}]'
            for name in ("ANTHROPIC_BASE_URL", "https_proxy", "PATH", "LD_PRELOAD", "NODE_OPTIONS")
        ),
        'run.sandbox = "auto"',
        'run.roster = "none"',
        'phases.qa.prompt = "../1.md"',
        'phases.qa.prompts.codex = "link.md"',
        'phases.qa.prompt = ".git/config"',
    ):
        assert needs_trust(at_home, text), text
        output_of(at_home, "trust")
        assert not needs_trust(at_home, text), text


def test_ordinary_settings_and_the_user_s_own_need_none(at_home):
    at_home.configure({"id": "mine"}, workspace={"pass_env": ["A"]})
    for text in (
        executor('model = "m", slots = 2'),
        'executors = [{ id = "mine", disabled = true }, { id = "a", harness = "codex" }]',
        'workspace = { setup = "make", copy = [".env"], pass_env = ["A"] }',
        'run.sandbox = "off"',
        'run.sandbox = "required"\nsandbox.hidden = ["~/notes"]',
        'phases.qa.prompt = "greeting.txt"',
    ):
        assert not needs_trust(at_home, text), text
    assert output_of(at_home, "trust") == "Nothing here needs trust.\n"


@pytest.mark.parametrize(
    ("remote", "forge", "needed"),
    [
        ("https://git.example/a/b", 'kind = "gitea"', False),
        ("git@git.example:a/b.git", 'kind = "gitea", url = "https://git.example:3000"', False),
        ("git@github.com:a/b.git", 'kind = "github", repository = "c/d"', False),
        ("https://git.example/a/b", 'kind = "gitea", url = "https://other.example"', True),
        ("https://git.example/a/b", 'kind = "gitea", url = "http://git.example"', True),
        ("/srv/a/b.git", 'kind = "gitea", url = "https://git.example"', True),
        ("https://git.example/a/b", 'kind = "github"', True),
        ("https://git.example/a/b", 'url = "https://git.example/api/v3"', True),
        ("git@github.com:a/b.git", 'kind = "gitea"', True),
    ],
)
def test_a_token_goes_unasked_only_to_its_own_forge(at_home, remote, forge, needed):
    at_home.git("remote", "add", "origin", remote)
    assert needs_trust(at_home, f"forge = {{ {forge} }}") == needed


def test_trust_is_pinned_to_those_settings_and_to_this_repository(at_home):
    text = executor(r'command = ["./run\u001b[2K"]')
    assert needs_trust(at_home, text)
    assert r'executors[a] = {"harness": "claude", "command": ["./run\u001b[2K"]}' in output_of(
        at_home, "trust"
    )
    assert not needs_trust(at_home, f"# A comment\nrun.timeout = 5\n{text}")
    assert needs_trust(at_home, text.replace("run", "other"))
    assert needs_trust(at_home, text, shutil.copytree(at_home.repo, at_home.root / "clone"))
    output_of(at_home, "trust", "--revoke")
    assert needs_trust(at_home, text)


def test_a_roster_file_is_pinned_by_its_content(at_home):
    roster = '{"executors": [{"id": "a", "harness": "command", "command": ["one"]}]}'
    at_home.commit({"r.json": roster, "earnest.toml": 'run.roster = "r.json"'})
    output_of(at_home, "trust")
    assert not needs_trust(at_home, 'run.roster = "r.json"')
    (at_home.repo / "r.json").write_text(roster.replace("one", "two"))
    assert needs_trust(at_home, 'run.roster = "r.json"')


def test_a_repository_may_close_the_network_and_name_a_database_but_not_open_it(at_home):
    service = 'services = [{ name = "db", run = "serve {port}", env.DATABASE_URL = "x" }]'
    assert not needs_trust(at_home, f'{service}\nsandbox.network = "allowlist"')
    at_home.configure(sandbox={"network": "allowlist", "max_processes": 50})
    assert needs_trust(at_home, 'sandbox.network = "open"')
    assert needs_trust(at_home, "sandbox.max_processes = 51")
