import pytest

from earnest.system.environment import child_environment

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize(
    "name",
    [
        *("LC_ALL", "https_proxy", "REQUESTS_CA_BUNDLE", "XDG_CACHE_HOME", "npm_config_registry"),
        *("GOPROXY", "LD_LIBRARY_PATH"),
    ],
)
def test_what_builds_need_is_passed(name, monkeypatch):
    monkeypatch.setenv(name, "value")
    assert child_environment((), {})[name] == "value"


@pytest.mark.parametrize(
    "name",
    [
        *("VIRTUAL_ENV", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "GIT_DIR"),
        *("ANTHROPIC_API_KEY", "AWS_PROFILE", "DATABASE_URL", "UV_PUBLISH_TOKEN", "npm_config__authToken"),
    ],
)
def test_the_rest_is_passed_only_when_asked_for(name, monkeypatch):
    monkeypatch.setenv(name, "value")
    assert name not in child_environment((), {})
    assert child_environment([name[:4] + "*"], {})[name] == "value"


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "SSH_AUTH_SOCK"])
def test_forge_tokens_and_the_ssh_agent_never_pass(name, monkeypatch):
    monkeypatch.setenv(name, "value")
    assert name not in child_environment(["*", name], {name: "value"})


def test_a_forge_token_does_not_pass_under_another_name(monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "forge-token-123")
    monkeypatch.setenv("GH_TOKEN", "dummy")
    given = child_environment((), {"HEADER": "token forge-token-123", "MODEL_KEY": "dummy"})
    assert "HEADER" not in given and given["MODEL_KEY"] == "dummy"
