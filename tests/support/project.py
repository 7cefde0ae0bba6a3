"""A machine in miniature: a home, a real git repository, a scripted agent and the `earnest` command."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import tomli_w

BIN = Path(sys.executable).parent
AGENT = Path(__file__).with_name("scripted_agent.py")

ISSUE = "# Greet by name\n\n## Acceptance criteria\n- [ ] The greeting names the person\n"
# A shell check keeps scenarios quick: each line of the greeting must start with "Hello".
CHECK = {"name": "greeting", "run": "! grep -v '^Hello' greeting.txt"}
GOOD = {"write": {"greeting.txt": "Hello, Ada\n"}}
BAD = {"write": {"greeting.txt": "Go away, Ada\n"}}
PLAN = {"say": {"plan": "Add the name."}}


def review(status="met", evidence="greeting.txt:1", **more):
    return {"say": {"criteria": [{"id": "AC-1", "status": status, "evidence": evidence}], **more}}


def error(kind, **more):
    return {"say": {"error": {"kind": kind, "message": f"scripted {kind}", **more}}}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def system_path(folder):
    """A PATH with ordinary tools and no agent, whatever this machine has installed."""
    folder.mkdir(parents=True, exist_ok=True)
    agents = {"claude", "codex", "aider", "gemini", "opencode", "gh", "glab"}
    for program in (Path(shutil.which("git")), *Path("/usr/bin").iterdir(), *Path("/bin").iterdir()):
        if program.name not in agents and not (folder / program.name).is_symlink():
            (folder / program.name).symlink_to(program)
    return f"{BIN}:{folder}"


class Project:
    def __init__(self, root, path, files=None):
        self.root, self.repo, self.home = root, root / "repo", root / "home"
        self.user_config = self.home / ".config/earnest/config.toml"
        self.user_config.parent.mkdir(parents=True)
        self.repo.mkdir()
        # ssh ignores HOME, and would read the configuration of whoever runs the tests.
        self.ssh_config = self.home / "ssh_config"
        self.ssh_config.touch()
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.com\n"
            f"[core]\nsshCommand = ssh -F '{self.ssh_config}'\n"
        )
        self.env = {"PATH": path, "HOME": str(self.home), "LANG": "C.UTF-8", "NO_COLOR": "1"}
        self.env["XDG_CONFIG_HOME"] = str(self.home / ".config")
        self.started = []
        self.git("init", "-q", "-b", "main")
        self.commit(files or {"greeting.txt": "Hello\n", "earnest.toml": tomli_w.dumps({"checks": [CHECK]})})
        self.configure()
        self.script()

    def git(self, *args, cwd=None):
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="Change", cwd=None):
        """Writes the files (None deletes one), commits, and gives the commit."""
        for name, text in files.items():
            path = Path(cwd or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-q", "--allow-empty", "-m", message, cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def files(self, ref):
        return self.git("ls-tree", "-r", "-z", "--name-only", ref).split("\0")[:-1]

    def configure(self, *executors, run=None, **tables):
        """Writes the user's configuration. Executors are scripted unless they name another harness."""

        def scripted(executor):
            command = [sys.executable, "-S", str(AGENT), str(self.root), executor["id"]]
            return (
                executor if "harness" in executor else {"harness": "command", "command": command, **executor}
            )

        # The scripted agent keeps its log outside the worktree.
        settings = {"run": {"sandbox": "off", **(run or {})}, **tables}
        settings["executors"] = [scripted(executor) for executor in executors or [{"id": "scripted"}]]
        self.user_config.write_text(tomli_w.dumps(settings))

    def script(self, turns=None):
        script = {"spec": [PLAN], "exec": [GOOD], "qa": [review()], **(turns or {})}
        (self.root / "script.json").write_text(json.dumps(script))

    def issue(self, name="1.md", text=ISSUE):
        (self.root / name).write_bytes(text.encode())
        return str(self.root / name)

    def start(self, *args):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [str(BIN / "earnest"), *map(str, args)]
        process = subprocess.Popen(
            command, cwd=self.repo, env=self.env, text=True, start_new_session=True, **pipes
        )
        self.started.append(process)
        return process

    def earnest(self, *args):
        process = self.start(*args)
        out, err = process.communicate()
        assert "Traceback (most recent call last)" not in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args):
        done = self.earnest(*args, "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def run(self, *flags, issue=None):
        """Runs one issue and gives its entry."""
        return self.json("run", issue or self.issue(), *flags)[1]["issues"][0]

    def calls(self, phase=None):
        log = self.root / "calls.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [call for call in map(json.loads, lines) if phase in (None, call["phase"])]

    def phases(self):
        return [call["phase"] for call in self.calls()]

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.terminate()
                process.communicate()
