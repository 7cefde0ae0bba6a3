"""An agent for the `command` harness that plays back a script: scripted_agent.py FOLDER EXECUTOR.

FOLDER/script.json maps "executor:phase", "subject:phase" or "phase" (the first that is there) to a list of
turns, of which the last repeats. A turn may `write` files, run `sh`, `say` a result and `exit` with a code.
"""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path


def take_turn(folder, executor):
    phase = os.environ["EARNEST_PHASE"]
    subject = os.environ.get("EARNEST_ITEM", os.environ.get("EARNEST_ISSUE"))
    script = json.loads((folder / "script.json").read_text())
    cue = next(filter(script.__contains__, [f"{executor}:{phase}", f"{subject}:{phase}", phase]), None)
    call = {"cue": cue, "phase": phase, "subject": subject, "executor": executor, "pid": os.getpid()}
    call |= {"prompt": sys.stdin.buffer.read().decode(), "cwd": str(Path.cwd()), "env": dict(os.environ)}
    with (folder / "calls.jsonl").open("a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        log.seek(0)
        played = sum(json.loads(line)["cue"] == cue for line in log)
        print(json.dumps(call), file=log)
    turns = script.get(cue, [{}])
    return turns[min(played, len(turns) - 1)]


def play(turn):
    for name, text in turn.get("write", {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).unlink(missing_ok=True) if text is None else Path(name).write_text(text)
    if "sh" in turn:
        subprocess.run(turn["sh"], shell=True)
    if "say" in turn:
        print("\n" + json.dumps(turn["say"]))
    return turn.get("exit", 0)


if __name__ == "__main__":
    sys.exit(play(take_turn(Path(sys.argv[1]), sys.argv[2])))
