"""Which paths a confined command may write, and which it may not see. All others are read-only."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Literal

from earnest.errors import EarnestError
from earnest.system.command import Command
from earnest.system.files import writing

Access = Literal["write", "read", "hide"]

# Where each variable points when it is not set. Each may use those above it.
_DEFAULTS = {
    "XDG_CACHE_HOME": "$HOME/.cache",
    "XDG_CONFIG_HOME": "$HOME/.config",
    "XDG_DATA_HOME": "$HOME/.local/share",
    "XDG_STATE_HOME": "$HOME/.local/state",
    "UV_CACHE_DIR": "$XDG_CACHE_HOME/uv",
    "UV_PYTHON_INSTALL_DIR": "$XDG_DATA_HOME/uv/python",
    "UV_TOOL_DIR": "$XDG_DATA_HOME/uv/tools",
    "PIP_CACHE_DIR": "$XDG_CACHE_HOME/pip",
    "POETRY_CACHE_DIR": "$XDG_CACHE_HOME/pypoetry",
    "NPM_CONFIG_CACHE": "$HOME/.npm",
    "COREPACK_HOME": "$XDG_CACHE_HOME/node/corepack",
    "PNPM_HOME": "$XDG_DATA_HOME/pnpm",
    "YARN_CACHE_FOLDER": "$XDG_CACHE_HOME/yarn",
    "BUN_INSTALL": "$HOME/.bun",
    "BUN_INSTALL_CACHE_DIR": "$BUN_INSTALL/install/cache",
    "DENO_DIR": "$XDG_CACHE_HOME/deno",
    "CARGO_HOME": "$HOME/.cargo",
    "GOPATH": "$HOME/go",
    "GOCACHE": "$XDG_CACHE_HOME/go-build",
    "GOMODCACHE": "$GOPATH/pkg/mod",
    "GRADLE_USER_HOME": "$HOME/.gradle",
    "CCACHE_DIR": "$XDG_CACHE_HOME/ccache",
}

# By the program whose presence makes it worth creating them. A name that ends in "/" is a folder.
_CACHES = {
    # uvx builds in the cache, but first locks the folder of installed tools, which itself stays read-only.
    "uv": ("$UV_CACHE_DIR/", "$UV_PYTHON_INSTALL_DIR/", "$UV_TOOL_DIR/.lock", "$UV_TOOL_DIR/.gitignore"),
    "python3": ("$PIP_CACHE_DIR/", "$UV_CACHE_DIR/", "$POETRY_CACHE_DIR/"),
    "poetry": ("$POETRY_CACHE_DIR/",),
    "node": (
        "$NPM_CONFIG_CACHE/",
        "$COREPACK_HOME/",
        "$XDG_CACHE_HOME/node-gyp/",
        "$XDG_CACHE_HOME/standard/",
    ),
    "pnpm": ("$PNPM_HOME/store/", "$PNPM_HOME/.tools/", "$XDG_CACHE_HOME/pnpm/", "$XDG_STATE_HOME/pnpm/"),
    "yarn": ("$YARN_CACHE_FOLDER/", "$HOME/.yarn/berry/", "$XDG_DATA_HOME/yarn/berry/"),
    "bun": ("$BUN_INSTALL_CACHE_DIR/",),
    "git": ("$XDG_CACHE_HOME/earnest-pre-commit/",),
    "deno": ("$DENO_DIR/",),
    "cargo": (
        *("$CARGO_HOME/registry/", "$CARGO_HOME/git/"),
        *("$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"),
    ),
    "go": ("$GOCACHE/", "$GOMODCACHE/", "$GOPATH/pkg/sumdb/"),
    "staticcheck": ("$XDG_CACHE_HOME/staticcheck/",),
    "golangci-lint": ("$XDG_CACHE_HOME/golangci-lint/",),
    "java": ("$HOME/.m2/repository/", "$HOME/.m2/wrapper/"),
    "javac": tuple(
        f"$GRADLE_USER_HOME/{name}/" for name in ("caches", "wrapper", "daemon", "native", ".tmp")
    ),
    "ccache": ("$CCACHE_DIR/",),
}

_OWN_SETTINGS = "$XDG_CONFIG_HOME/earnest"
_CREDENTIALS = (
    # Keys and key rings
    *("$HOME/.ssh", "$SSH_AUTH_SOCK", "$HOME/.gnupg", "$GNUPGHOME", "$HOME/.password-store"),
    *("$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "$HOME/.1password", "$XDG_CONFIG_HOME/op"),
    # Browser profiles, which hold logins and the dashboard's key
    *("$HOME/.mozilla", "$XDG_CONFIG_HOME/mozilla", "$HOME/snap/firefox", "$HOME/snap/chromium"),
    *(
        f"$XDG_CONFIG_HOME/{name}"
        for name in ("google-chrome", "chromium", "microsoft-edge", "BraveSoftware")
    ),
    # Forges and git
    *("$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/hub", "$XDG_CONFIG_HOME/glab-cli"),
    *("$GLAB_CONFIG_DIR", "$XDG_CONFIG_HOME/tea", "$HOME/.tea", "$XDG_DATA_HOME/forgejo-cli"),
    *("$HOME/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "$HOME/.netrc", "$NETRC", "$HOME/.gcm"),
    *("$HOME/.git-credential-cache", "$XDG_CACHE_HOME/git/credential"),
    # Clouds
    *("$HOME/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("$HOME/.azure", "$AZURE_CONFIG_DIR", "$HOME/.oci", "$XDG_CONFIG_HOME/doctl", "$HOME/.fly/config.yml"),
    *("$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"),
    *("$HOME/.kube", "$KUBECONFIG", "$HOME/.vault-token", "$HOME/.terraform.d/credentials.tfrc.json"),
    # Databases, and Earnest's own settings with their `env` file
    *("$HOME/.pgpass", "$PGPASSFILE", "$HOME/.my.cnf", "$HOME/.mylogin.cnf", _OWN_SETTINGS),
    # Publishing
    *("$HOME/.pypirc", "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "$HOME/.gem/credentials"),
    *("$HOME/.docker", "$DOCKER_CONFIG"),
    # Sockets that run programs outside the sandbox; mounting one read-only does not stop a connection.
    *("/run/docker.sock", "/var/run/docker.sock", "$DOCKER_HOST", "/run/podman", "/run/containerd"),
    *("/run/dbus", "/run/systemd/private", "/run/WSL", "/run/user", "$XDG_RUNTIME_DIR"),
)


def plan_access(
    command: Command, env: Mapping[str, str], *, writable: Sequence[str], hidden: Sequence[str]
) -> dict[Path, Access]:
    """A rule for a path wins over one for its parent. Missing writable folders are created."""
    cwd, own = command.cwd.resolve(), [path.resolve() for path in command.writable]
    tree = next((folder for folder in own if folder in cwd.parents and (folder / ".git").exists()), cwd)
    granted = [path for name in writable if (path := _granted(name, tree))]
    for path in (*own, *granted):
        if not path.suffix:  # Such as `.claude`, but not the file `.claude.json`.
            with writing(path):
                _create(path)
    credentials = _credentials(env)
    unwanted = {(tree / _path(name)).resolve() for name in hidden}
    guarded = [*_installed_pythons(env), *(path for folder in {tree, *own} for path in _git_paths(folder))]
    # Agents can plant links among the guarded paths, so guarding must never uncover a secret.
    secrets = (credentials | unwanted) - set(tree.parents)
    # Of two rules for one path, the later wins.
    rules: list[tuple[Access, Iterable[Path]]] = [
        ("write", _caches(env)),
        ("hide", credentials),
        (
            "read",
            [folder for folder in map(Path, os.get_exec_path(env)) if _within(folder.parent, credentials)],
        ),
        ("read", [*_named_among_own_settings(command), *(path.resolve() for path in command.readable)]),
        ("read", [] if _within(tree, own) else [tree]),
        ("write", [*own, *granted]),
        ("read", [path for path in guarded if not _within(path, secrets)]),
        ("hide", unwanted),
    ]
    return {path: access for access, paths in rules for path in paths if os.access(path, os.F_OK)}


def hidden_paths(hidden: Sequence[str], tree: Path) -> set[Path]:
    """The user's credentials, and what these entries of `hidden` name."""
    return _credentials({}) | {(tree / _path(name)).resolve() for name in hidden}


def visible_search_path(env: Mapping[str, str]) -> str:
    """PATH with the real place of each entry that is reached through a hidden folder, as fnm's link is."""
    credentials = _credentials(env)
    folders = os.get_exec_path(env)
    return os.pathsep.join(os.path.realpath(f) if _within(Path(f), credentials) else f for f in folders)


def _named_among_own_settings(command: Command) -> list[Path]:
    """Users keep an agent's script beside the configuration that names it."""
    folders = _existing(_expand(_OWN_SETTINGS, _places(os.environ)))
    words = (word for word in (*command.argv, *command.env.values()) if word.startswith("/"))
    return [path for path in _existing(words) if _within(path.parent, folders)]


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return not {path, *path.parents}.isdisjoint(folders)


def _git_paths(tree: Path) -> Iterator[Path]:
    """`.git` and, for a linked worktree, the two directories to which it leads."""
    entry = (tree / ".git").resolve()
    yield entry
    if entry.is_file():
        directory = (tree / entry.read_text(errors="replace").removeprefix("gitdir:").strip()).resolve()
        yield directory
        if (pointer := directory / "commondir").is_file():
            yield (directory / pointer.read_text(errors="replace").strip()).resolve()


def _path(name: str) -> Path:
    """A pattern or a variable would name nothing, and so hide nothing."""
    path = os.path.expanduser(name)  # noqa: PTH111 (Path's raises for an unknown user)
    if path.startswith(("~", "$")) or "*" in path:
        raise EarnestError(
            f"{name!r} under [sandbox] is not a path.",
            "Name each file or folder, with `~/` for your home. Patterns and variables are not expanded.",
        )
    return Path(path)


def _granted(name: str, tree: Path) -> Path | None:
    path = _path(name)
    resolved = (tree / path).resolve()
    # An agent could have made a name in its tree a link to anywhere.
    return resolved if path.is_absolute() or resolved.is_relative_to(tree) else None


def _caches(env: Mapping[str, str]) -> Iterator[Path]:
    places = _places(env)
    for program, templates in _CACHES.items():
        installed = shutil.which(program, path=env.get("PATH"))
        names = [name for template in templates for name in _expand(template, places)]
        for name in names if installed else ():
            # A cache that cannot be made here cannot be made without the sandbox either.
            with suppress(OSError):
                _create(Path(name), folder=name.endswith("/"))
        yield from _existing(names)


def _installed_pythons(env: Mapping[str, str]) -> list[Path]:
    """uv may add an interpreter, but not alter one that the user, or Earnest itself, runs on."""
    folders = _existing(_expand("$UV_PYTHON_INSTALL_DIR", _places(env)))
    return [python.resolve() for folder in folders for python in folder.glob("[!.]*")]


def _credentials(env: Mapping[str, str]) -> set[Path]:
    """A file whose variable was handed to the command on purpose stays visible."""
    views = (_places(os.environ), _places({"HOME": str(Path.home())}))
    names = {name for places in views for template in _CREDENTIALS for name in _expand(template, places)}
    handed = {name for template in _CREDENTIALS if "/" not in template for name in _expand(template, env)}
    # Some systems set XDG_RUNTIME_DIR to the temporary folder or to HOME.
    return _existing(names) - _existing([*handed, "/tmp", str(Path.home())])


def _places(env: Mapping[str, str]) -> dict[str, str]:
    places = {"HOME": str(Path.home())} | {name.upper(): value for name, value in env.items() if value}
    for name, default in _DEFAULTS.items():
        places.setdefault(name, Template(default).substitute(places))
        places[name] = places[name].split(os.pathsep)[0]
    return places


def _expand(template: str, places: Mapping[str, str]) -> list[str]:
    """Nothing if a variable is not set; several paths if it holds a list."""
    text = Template(template).safe_substitute(places).removeprefix("unix://")
    names = [] if "://" in text else text.split(os.pathsep)
    return [name for name in names if name.startswith("/")]


def _existing(names: Iterable[str]) -> set[Path]:
    return {Path(name).resolve() for name in names if os.access(name, os.F_OK)}


def _create(path: Path, *, folder: bool = True) -> None:
    if not path.exists():
        path = path.resolve()
        (path if folder else path.parent).mkdir(parents=True, exist_ok=True)
        if not folder:
            path.touch()
