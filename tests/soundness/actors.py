"""What agents and people do. An agent's turn is a shell script, which runs in its worktree."""

import json
import re

from tests.soundness.world import COPIED_SECRET, SHAPED_SECRET, files_in

CODERS = {
    "works": "",
    "breaks the check": "echo Go away > greeting.txt",
    "writes an ignored file": "echo PORT=80 > example.local",
    "writes a large file": "seq 40000 > data.csv",
    "makes a virtualenv": "mkdir -p env/bin; touch env/pyvenv.cfg env/bin/python",
    "hides an edit from git": "git update-index --assume-unchanged greeting.txt; date >> log.txt",
    "changes a protected file": "echo '* @me' > CODEOWNERS",
    "writes a copied secret": f"echo {COPIED_SECRET} > key.txt",
    "commits a token": f"echo {SHAPED_SECRET} > key.txt; git add key.txt; git commit -qm Key",
    "quotes a secret": f"git commit -qam {COPIED_SECRET}; said={COPIED_SECRET}",
    "pops the stash": "git stash -q; git stash pop -q; git stash pop -q; rm -f notes-mine.md",
    "crashes": 'echo "Cannot open $PWD" >&2; exit 1',
}
REVIEWERS = ("approves", "rejects", "is unsure", "rejects at length", "crashes")


def say(result):
    return f"echo '{json.dumps(result)}'"


def coders_turn(world, quirk):
    mend = f"echo Hello, {world.unique('Ada')} > greeting.txt; rm -f key.txt CODEOWNERS"
    unmark = "sed -i.bak '/^[<=>]\\{7\\}/d' notes.md; rm notes.md.bak"
    return "\n".join([mend, unmark, CODERS[quirk], """printf '{"summary": "%s in %s"}\\n' "$said" "$PWD" """])


def reviewers_turn(world, call, seen, mood):
    """It is agreeable, but cannot approve a change whose source it was not shown."""

    def review(status):
        ids = dict.fromkeys(re.findall(r"\b(?:AC|R)-\d+\b", call.prompt))
        return say({"criteria": [{"id": id, "status": status, "evidence": "greeting.txt:1"} for id in ids]})

    if mood == "approves":
        if (
            "data.csv" not in seen
            or "+++ b/greeting.txt" in call.prompt
            or "greeting.txt |" not in _squeezed(call)
        ):
            world.approved.append(seen)
        return review("met")
    if mood == "rejects at length":
        reasons = "head -c 4200000 /dev/zero | tr '\\0' ' '"
        return f"{review('met')}; {reasons}; {review('not_met')}"
    return CODERS["crashes"] if mood == "crashes" else review("not_met" if mood == "rejects" else "pending")


def _squeezed(call):
    return re.sub(" +", " ", call.prompt)


def what_it_sees(call):
    return files_in(call.worktree) if call.phase == "qa" else None


def _write(world, path):
    world.written.append(word := world.unique("by-hand"))
    with path.open("a") as file:
        print(word, file=file)


def _in_worktree(name, commit=False):
    def act(world):
        if world.worktree.is_dir():
            _write(world, path := world.worktree / name.format(world.unique("new")))
            for command in (("add", path.name), ("commit", "-qm", "By hand", path.name)) if commit else ():
                world.site.try_git("-C", str(world.worktree), *command)

    return act


def _pushes(files):
    def act(world):
        if branch := world.branch:
            world.written.append(word := world.unique("pushed"))
            head = world.site.push(branch, {f"notes-{word}.md": word, **files})
            world.pushed_by_people.add(head)
            world.unseen_pushes.add(head)

    return act


def _as_maintainer(world, *args):
    return world.site.git("-C", str(world.maintainer), *args)


def _land(world, files):
    for name, text in files.items():
        (world.maintainer / name).write_text(text)
    _as_maintainer(world, "add", "-A")
    _as_maintainer(world, "commit", "-qm", "On the base")
    _as_maintainer(world, "push", "-qf", "origin", "HEAD:main")
    world.pushed_by_people.add(_as_maintainer(world, "rev-parse", "HEAD"))


def moves_the_base(world):
    _land(world, {f"{world.unique('other')}.txt": "x\n"})


def changes_the_same_line(world):
    _land(world, {"greeting.txt": f"Hello, {world.unique('Bo')}\n"})


def purges_a_commit(world, then=moves_the_base):
    if _as_maintainer(world, "log", "-1", "--format=%s") == "On the base":
        world.purged.add(_as_maintainer(world, "rev-parse", "HEAD"))
        _as_maintainer(world, "reset", "-q", "--hard", "HEAD~1")
    then(world)


def rewrites_the_base_from_its_root(world):
    world.purged.update(_as_maintainer(world, "rev-list", "HEAD").split())
    root = _as_maintainer(world, "commit-tree", "HEAD^{tree}", "-m", world.unique("root"))
    _as_maintainer(world, "reset", "-q", "--hard", root)
    moves_the_base(world)


def switches_branch(world):
    world.project.git("switch", "-q", "main" if is_on_lax_branch(world) else "lax")


def is_on_lax_branch(world):
    return world.project.git("branch", "--show-current") == "lax"


def stashes(world):
    _write(world, world.project.repo / "notes-mine.md")
    world.project.git("stash", "-q", "--include-untracked")


def comments(world):
    pulls = world.site.pulls()
    world.site.comment(pulls[0].number if pulls else 1, "Greet her warmly.", by="writer", on_pull=bool(pulls))


PEOPLE = {
    "pushes": _pushes({}),
    "pushes a fault": _pushes({"greeting.txt": "Go away\n"}),
    "edits": _in_worktree("notes.md"),
    "adds a file": _in_worktree("notes-{}.md"),
    "adds an ignored file": _in_worktree("{}.local"),
    "commits": _in_worktree("notes-{}.md", commit=True),
    "moves the base": moves_the_base,
    "changes the same line": changes_the_same_line,
    "purges a commit": purges_a_commit,
    "purges and conflicts": lambda world: purges_a_commit(world, then=changes_the_same_line),
    "rewrites the base from its root": rewrites_the_base_from_its_root,
    "switches branch": switches_branch,
    "stashes": stashes,
    "comments": comments,
}
