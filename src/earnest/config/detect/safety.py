"""Which of a project's commands are unsafe for Earnest to run."""

import posixpath
import re
from collections.abc import Collection, Sequence

from earnest.config.detect.recipes import UNREADABLE
from earnest.config.detect.steps import Step

_WORD_START = r"(?:^|[\s;&|(`/])"
_SHIPS = r"publish|deploy|upload|release|prerelease"
_REASONS = {
    "publishes or deploys": re.compile(
        rf"{_WORD_START}(twine|codecov|coveralls|goreleaser|semantic-release|release-it|gh-pages|pkg-pr-new"
        r"|gh|glab|aws|gcloud|gsutil|az|kubectl|helm|terraform|pulumi|ansible\S*|heroku|vercel|netlify|wrangler"
        r"|firebase|flyctl|serverless|ssh|scp|sftp|rsync|sendmail)(\s|$)"
        r"|\bgit\b.*\s(push|commit|tag)\b|\b(curl|wget)\b.*\s(-X|-d|-F|-T|--(data|form|json|upload|request|post))"
        # As a task, a subcommand or a script, but not as a flag (`--release`) or in a test's name.
        rf"|(?<![\w-])(?<!--profile )((gh|pre)-)?({_SHIPS})([:_-][\w:-]+)?(\.(sh|py|[cm]?js|ts))?(\s|$)"
    ),
    "changes the machine": re.compile(
        rf"{_WORD_START}(sudo|doas|su|apt|apt-get|apk|dnf|yum|pacman|brew|choco|snap|dpkg|systemctl|service|sysctl"
        r"|launchctl|crontab|useradd|mount|docker|docker-compose|podman|rustup|nvm|pyenv|conda|mamba|corepack"
        r"|pkill|killall)\s"
        r"|\b(cargo|go|gem|pipx|uv tool|uv python|pre-commit|lefthook|playwright|cypress) b?install\b"
        r"|\b(npm|pnpm|yarn|bun)\b.*\s(-f?g|--global|global|link|config set|login)(\s|$)"
        r"|\bpip3?\b.*\s(--user|--system|--break-system-packages|config)\b|\bpoetry (config|self)\b"
        r"|\bgit config\b(?!.*--get)|\bgo env -w|\|\s*(ba)?sh\b|\bmake\b.*\s(un)?install(\s|$)"
    ),
}
_OUTSIDE = re.compile(
    r"""(?:^|[\s=>])["']?(?:~|\$\{?HOME\b|/(?!dev/(?:null|std)|(?:usr/)?bin/(?:env|sh|bash)\b)\w[\w.-]*(?:/|\s|$))"""
)
_WRITES = re.compile(r"\b(cp|mv|rm|ln|mkdir|touch|tee|install|chmod|chown|sed|tar|unzip|curl|wget|cd)\s|>")
_ONLY_PRINTS = re.compile(r"(echo|printf)\b[^>|`(]*$")
_IN_A_TEST_FOLDER = re.compile(r"(?<=\s)(\./)?(tests?|spec|__tests__)/[\w./*-]+")
_LOCAL_GIT = re.compile(r"git( -[cC] \S+)* (commit|tag|config(?!.* --(global|system)))\b[^|&;]*$")
_PARENT = re.compile(r"""(?<![^\s="'>])\.\.(?:/[^\s"']*|(?=\s|$))""")
_OF_CI = re.compile(r"\$\{\{|\$\{?(GITHUB|GITEA|RUNNER|CI)_\w+")
_NAMED_SECRET = re.compile(
    r"\$\{\{[^}]*\b(secrets\.|github\.token)|\$\{?\w*(TOKEN|SECRET|PASSWORD|API_KEY)\b"
)
_NAME_THAT_SHIPS = re.compile(r"\b(publish|deploy|upload|notify)|(?<!-)\brelease\b(?! (mode|build))", re.I)
_UNWANTED_VARIABLE = re.compile(
    r"COLOU?R|CACHE|OUTPUT_FORMAT|^(PATH|HOME|TOX\w*|NOX\w*|CIBW_\w+|UV_\w+|PIP_\w+|GO(PATH|BIN|PROXY|TOOLCHAIN))$"
)
_SUSPECT_PROGRAM = re.compile(
    r"\b(publish|deploy|upload|sudo|expanduser|homedir|Path\.home)|TOKEN|SECRET|PASSWORD|API_KEY"
    r"""|["'](~|/(tmp|usr|etc|opt|var|home|root))/"""
)
_OTHER_HOST = re.compile(r"://|\b(localhost|127\.0\.0\.1)\b")

NEEDS_A_SECRET = "needs a secret"
OTHER_REPOSITORY = "is a workflow of another repository"


def refusal(step: Step, reached: Sequence[str], secrets: Collection[str]) -> str:
    """Why the step must not run, given the commands that it leads to. Empty if it may."""
    acting = [command for command in reached if not _ONLY_PRINTS.match(command)]
    if step.refusal:
        return step.refusal
    if UNREADABLE in reached:
        return "leads to a script that Earnest cannot read"
    if reason := _outside_effect(reached):
        return reason
    variables = set(re.findall(r"\$\{?(\w+)", "\n".join(reached)))
    if not variables.isdisjoint(secrets) or any(map(_NAMED_SECRET.search, acting)):
        return NEEDS_A_SECRET
    if _OF_CI.search(step.command):
        return "uses a value that only CI has"
    writing = [command for command in acting if _WRITES.search(command)]
    if any(map(_OUTSIDE.search, [step.command, *writing])) or _leaves_the_tree(step):
        return "reaches outside the repository"
    return "keeps running in the background" if step.command.endswith("&") else ""


def _outside_effect(reached: Sequence[str]) -> str:
    """Whether any of the commands publishes or changes the machine, as a reason. Empty if none does."""
    acting = [_without_test_paths(command) for command in reached if not _ONLY_PRINTS.match(command)]
    return next((reason for reason, pattern in _REASONS.items() if any(map(pattern.search, acting))), "")


def default_refusal(reached: Sequence[str]) -> str:
    """Why a stack's usual test command must not run. Tests may well commit in a repository of their own."""
    return _outside_effect([command for command in reached if not _LOCAL_GIT.match(command)])


def _without_test_paths(command: str) -> str:
    """`test/upload.js` tests an upload, and does not make one."""
    return _IN_A_TEST_FOLDER.sub("", command)


def program_refusal(text: str) -> str:
    """Why a Python or JavaScript build script must not run, judged by its text. Empty if it may."""
    return "may publish, use a secret or write elsewhere" if _SUSPECT_PROGRAM.search(text) else ""


def refusal_by_name(name: str) -> str:
    """Why a job or step must not run, judged by its name. Empty if it may."""
    return "publishes or deploys" if _NAME_THAT_SHIPS.search(name) else ""


def usable_variables(env: dict[str, str], secrets: Collection[str]) -> dict[str, str]:
    """The variables, except secrets and those that describe CI's machine or point the tests at a server."""
    return {
        name: value
        for name, value in env.items()
        if value
        and re.fullmatch(r"[A-Za-z_]\w*", name)
        and not (name in secrets or _UNWANTED_VARIABLE.search(name) or re.search(r"\$\(|`", value))
        and not any(pattern.search(value) for pattern in (_OF_CI, _NAMED_SECRET, _OUTSIDE))
        and (value.strip("'\"").startswith("sqlite:") or not _OTHER_HOST.search(value))
    }


def _leaves_the_tree(step: Step) -> bool:
    paths = (posixpath.join(step.dir, path) for path in [".", *_PARENT.findall(step.command)])
    return any(posixpath.normpath(path).startswith(("..", "/", "~", "$")) for path in paths)
