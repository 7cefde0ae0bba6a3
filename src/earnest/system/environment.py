"""Which variables agents, setup and checks are given."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache

from earnest.system.redaction import is_secret_name, redact

_ORDINARY = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TZDIR", "CI", "NO_COLOR"),
    *("LANG", "LANGUAGE", "LC_*", "LOCALE_ARCHIVE", "TMPDIR", "TMP", "TEMP", "XDG_*_HOME", "XDG_*_DIRS"),
    # Proxies and certificates
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "*_CA_BUNDLE", "*_CA_CERTS"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"),
    # Compilers and the systems that provide them
    *("CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "*_INCLUDE_PATH", "CMAKE_*"),
    *("LIBRARY_PATH", "LD_LIBRARY_PATH", "DYLD_*LIBRARY_PATH", "PKG_CONFIG_*", "OPENSSL_*", "OPENBLAS_*"),
    *("SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "CUDA_*", "CCACHE_*", "SCCACHE_DIR"),
    *("NIX_*", "HOMEBREW_PREFIX", "ASDF_*", "MISE_*", "CONDA_*", "MAMBA_*"),
    # Languages and their registries
    *("PYENV_*", "PIP_*", "UV_*", "POETRY_*", "PDM_*", "PYTHONUTF8", "PYTHONIOENCODING"),
    *("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"),
    *("NODE_OPTIONS", "NPM_CONFIG_*", "PNPM_*", "YARN_*", "BUN_*", "COREPACK_*", "DENO_DIR"),
    *("NVM_*", "FNM_*", "VOLTA_HOME", "PLAYWRIGHT_BROWSERS_PATH"),
    *("GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOENV", "GOTOOLCHAIN", "CGO_*"),
    *("GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE"),
    *("CARGO_*", "RUSTUP_*", "RUSTFLAGS", "RUSTC_WRAPPER", "RUST_BACKTRACE"),
    *("JAVA_*", "MAVEN_*", "M2_HOME", "GRADLE_*", "ANDROID_HOME", "DOTNET_*", "NUGET_PACKAGES"),
    *("GEM_HOME", "GEM_PATH", "RBENV_*"),
)
# These would have a tree build into, or test, the user's checkout.
_OF_THE_CHECKOUT = (
    *("UV_PROJECT", "UV_PROJECT_ENVIRONMENT", "UV_WORKING_DIR*", "UV_NO_SYNC", "POETRY_ACTIVE"),
    *("CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PDM_PROJECT*", "NPM_CONFIG_LOCAL_PREFIX"),
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_MANIFEST_*"),
)
_FORGE_TOKENS = (
    *("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"),
    *("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "CI_JOB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"),
)
_NEVER = (*_FORGE_TOKENS, "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS")

# Run by a project's setup in a worktree, Husky would point the user's own core.hooksPath there.
_NO_HOOKS = {"HUSKY": "0"}


def child_environment(pass_env: Sequence[str], added: Mapping[str, str]) -> dict[str, str]:
    """Ordinary variables, those that match `pass_env`, and `added`; never a forge token, under any name."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _is_ordinary(name.upper()) or _matches(name, pass_env)
    }
    variables = {**inherited, **_NO_HOOKS, **added}
    for name in withheld(variables):
        del variables[name]
    return variables


def withheld(variables: Mapping[str, str]) -> list[str]:
    """The names of those that no command is given."""
    # A value that redaction passes over is a placeholder, which other variables may hold by chance.
    tokens = [token for name in _FORGE_TOKENS if (token := os.environ.get(name)) and redact(token) != token]
    return [name for name, value in variables.items() if name in _NEVER or any(t in value for t in tokens)]


@cache
def _is_ordinary(name: str) -> bool:
    return _matches(name, _ORDINARY) and not _matches(name, _OF_THE_CHECKOUT) and not is_secret_name(name)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    # As one expression: compiling each by itself would hold up the first agent.
    return bool(re.fullmatch("|".join(map(re.escape, patterns)).replace(r"\*", ".*"), name))
