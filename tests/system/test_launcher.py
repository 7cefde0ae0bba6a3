import json
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import anyio
import psutil
import pytest

from earnest.errors import EarnestError
from earnest.system import output, process_tree, processes
from earnest.system.launcher import Launcher
from tests.support.project import eventually

pytestmark = pytest.mark.anyio

# macOS has no `setsid` program.
SETSID = "perl -MPOSIX -e 'setsid; exec @ARGV'"
# Each kind of child that is hard to find or to end. The last line is passed once all are in place.
BROOD = f"""
sleep 300 &
{SETSID} sh -c 'touch a; exec sleep 300' &
env -i sh -c ': > b; exec /bin/sleep 300' &
({SETSID} sh -c 'trap "" TERM; touch c; exec sleep 300' &)
until [ -e a -a -e b -a -e c ]; do sleep 0.01; done
"""


@pytest.fixture(params=["plain", "portable", pytest.param("confined", marks=pytest.mark.programs)])
def launcher(request, home, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(processes, "table", processes.PortableTable())
    return request.getfixturevalue("confined") if request.param == "confined" else Launcher()


@pytest.fixture
def running(tree):
    """The descendants of test commands, known by a working directory that nothing else has."""

    def find():
        found = [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(tree)]
        return [process.pid for process in found]

    yield find
    for pid in find():
        os.kill(pid, 9)


async def appears(path):
    with anyio.fail_after(60):
        while not path.exists():
            await anyio.sleep(0.01)


async def test_both_streams_are_appended_to_the_log_and_lines_are_reported(launcher, shell):
    lines = []
    command = shell(r"printf 'one\r\n\n\377two'; echo oops >&2; exit 3", on_line=lines.append)
    await launcher.run(shell("echo earlier"))
    finished = await launcher.run(command)
    assert (finished.exit_code, finished.timed_out, finished.stderr_tail) == (3, False, "oops\n")
    assert lines == ["one", "", "\ufffdtwo"]
    assert "one" in finished.tail and "oops" in finished.tail
    assert command.log.read_bytes().decode() == "earlier\n" + finished.tail


async def test_death_by_signal_reads_as_it_does_in_a_shell(launcher, shell):
    assert (await launcher.run(shell("kill -9 $$"))).exit_code == 137


async def test_what_a_command_leaves_behind_ends_with_it(launcher, shell, running):
    finished = await launcher.run(shell(BROOD + "echo done"))
    assert (finished.exit_code, finished.timed_out, finished.tail) == (0, False, "done\n")
    assert not running()


async def test_a_daemon_that_is_still_starting_is_not_missed(shell, running):
    for _ in range(20):
        await Launcher().run(shell(f"({SETSID} sleep 300 &)"))
    assert not running()


async def test_a_timeout_ends_a_family_that_ignores_term(launcher, shell, running):
    finished = await launcher.run(shell(f"trap '' TERM\n{BROOD}sleep 300", timeout=0.3))
    assert finished.timed_out and finished.exit_code != 0
    assert not running()


async def test_cancelling_gives_time_to_save_work_and_then_ends_everything(
    launcher, shell, tree, running, monkeypatch
):
    monkeypatch.setattr(process_tree, "GRACE_SECONDS", 60)
    farewell = "head -c 200000 /dev/zero; sleep 0.05; echo saved | tee work; exit"
    command = shell(f"trap '{farewell}' TERM; {SETSID} sh -c 'touch ready; exec sleep 300' & wait")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(launcher.run, command)
        await appears(tree / "ready")
        assert len(running()) >= 2
        tasks.cancel_scope.cancel()
    assert (tree / "work").read_text() == "saved\n"
    assert command.log.read_text().endswith("saved\n")
    assert not running()


async def test_a_timeout_is_a_failure_even_if_the_command_then_exits_with_zero(shell):
    finished = await Launcher().run(shell("trap 'exit 0' TERM; sleep 300 & wait", timeout=0.2))
    assert (finished.timed_out, finished.exit_code) == (True, 143)


async def test_other_commands_and_strangers_are_left_alone(launcher, shell, tmp_path):
    async with launcher.open(shell("cat")) as neighbour:
        async with launcher.open(shell("sleep 300")):
            stranger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True)
        neighbour.close_stdin()
        assert (await neighbour.wait()).exit_code == 0
    stranger.communicate()
    assert stranger.returncode == 0


async def test_a_large_prompt_arrives_whole_while_the_child_writes(launcher, shell):
    prompt, lines = "ü" * 150_000, []
    await launcher.run(shell("cat", stdin=prompt.encode(), on_line=lines.append))
    assert lines == [prompt]


@pytest.mark.parametrize("script", ["true", "exec <&-; sleep 0.05", "exec 3<&0; sleep 300 <&3 &"])
async def test_input_that_is_never_read_holds_nothing_up(shell, script):
    assert (await Launcher().run(shell(script, stdin=b"x" * 300_000))).exit_code == 0


async def test_a_json_line_of_several_megabytes_is_reported_whole(shell):
    message, lines = {"text": "é€ " * 1_000_000}, []
    line = json.dumps(message, ensure_ascii=False) + "\n"
    await Launcher().run(shell("cat", stdin=line.encode(), on_line=lines.append))
    assert list(map(json.loads, lines)) == [message]


async def test_memory_stays_flat_through_an_endless_line(shell, monkeypatch):
    monkeypatch.setattr(output, "LONGEST_LINE", 1 << 20)
    lines = []
    command = shell("head -c 30000000 /dev/zero; echo; echo next", on_line=lines.append)
    tracemalloc.start()
    finished = await Launcher().run(command)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16_000_000
    assert command.log.stat().st_size < 25 << 20
    assert lines == ["next"] and len(finished.tail) < 10_000


async def test_a_flood_leaves_its_head_its_tail_and_the_size_of_the_cut(shell, monkeypatch):
    monkeypatch.setattr(output, "LOG_HEAD", 10_000)
    monkeypatch.setattr(output, "LOG_TAIL", 10_000)
    await Launcher().run(shell("echo earlier"))
    await Launcher().run(command := shell("seq 300000"))
    whole = "".join(f"{line}\n" for line in ["earlier", *range(1, 300_001)])
    head, left_out, tail = re.split(r"\n\[Earnest left out ([\d,]+) .*\]\n", command.log.read_text())
    assert whole.startswith(head) and whole.endswith(f"\n{tail}")
    assert len(head) >= 10_000 and 9_000 < len(tail) <= 30_000
    assert len(head) + int(left_out.replace(",", "")) + len(tail) == len(whole)


async def test_a_conversation_goes_back_and_forth(launcher, shell):
    heard = []
    async with launcher.open(
        shell('while read -r x; do echo "$x!"; done; printf bye', stdin=b"a\n")
    ) as child:
        async for line in child.lines():
            heard.append(line)
            child.send(b"b\n") if line == "a!" else child.close_stdin()
        assert (await child.wait()).exit_code == 0
    assert heard == ["a!", "b!", "bye"]


async def test_waiting_needs_no_reader_and_sending_needs_no_listener(shell):
    async with Launcher().open(shell("seq 50000")) as child:
        assert (await child.wait()).exit_code == 0
        child.send(b"too late\n")
        assert len([line async for line in child.lines()]) == 50000


async def test_an_error_of_the_caller_comes_out_as_itself_and_ends_the_child(shell, running):
    def refuse(line):
        raise KeyError(line)

    with pytest.raises(KeyError, match="hello"):
        await Launcher().run(shell("echo hello; sleep 300", on_line=refuse))
    with pytest.raises(KeyError, match="body"):
        async with Launcher().open(shell("sleep 300")):
            refuse("body")
    assert not running()


@pytest.mark.parametrize("program", ["no-such-agent", "./not-executable", "./bad-interpreter"])
async def test_a_program_that_cannot_start_is_a_setup_error(launcher, shell, tree, program):
    (tree / "not-executable").touch()
    (tree / "bad-interpreter").write_text("#!/no/such/python\n")
    (tree / "bad-interpreter").chmod(0o755)
    with pytest.raises(EarnestError, match=program) as raised:
        await launcher.run(replace(shell(""), argv=[program]))
    assert raised.value.kind == "setup" and raised.value.fix


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
async def test_a_full_disk_is_a_store_error_and_ends_the_child(shell, running):
    with pytest.raises(EarnestError, match="No space") as raised:
        await Launcher().run(shell("echo hello; sleep 300", log=Path("/dev/full")))
    assert raised.value.kind == "store" and not running()


async def test_secrets_given_to_a_command_reach_it_but_not_its_records(shell):
    lines = []
    script = 'printf model-k; sleep 0.05; echo ey-1234; echo "$MY_API_KEY" >&2; echo ${#MY_API_KEY}'
    command = shell(script, env={"MY_API_KEY": "model-key-1234"}, on_line=lines.append)
    finished = await Launcher().run(command)
    assert (lines, finished.stderr_tail) == (["[redacted]", "14"], "[redacted]\n")
    assert "ey-1234" not in command.log.read_text()


async def test_no_descriptor_or_record_is_left(launcher, shell, tmp_path):
    launcher = replace(launcher, registry=tmp_path / "ledger")
    await launcher.run(shell("true"))
    before = psutil.Process().num_fds()
    await launcher.run(shell("sleep 300", timeout=0))
    assert psutil.Process().num_fds() <= before
    assert not list(launcher.registry.iterdir())


OWNER = """
import anyio, os, sys
from pathlib import Path
from earnest.system import processes
from earnest.system.process_tree import ProcessTree
from earnest.system.launcher import Command, Launcher
table, sandbox, root, script, moment = sys.argv[1:]
processes.table = getattr(processes, table)()
if moment == "at spawn":
    ProcessTree.adopt = lambda *_: os.kill(os.getpid(), 9)
tree = Path(root, "tree")
command = Command(["sh", "-c", script], tree, Path(root, "log"), 300, writable=[tree])
anyio.run(Launcher(sandbox=sandbox, registry=Path(root, "ledger")).run, command)
"""


@pytest.mark.parametrize("moment", ["at spawn", "later"])
async def test_a_successor_ends_what_outlived_a_kill(launcher, tmp_path, tree, running, moment):
    arguments = [type(processes.table).__name__, launcher.sandbox, tmp_path, BROOD + "touch ready; wait"]
    owner = subprocess.Popen([sys.executable, "-c", OWNER, *arguments, moment])
    successor = Launcher(registry=tmp_path / "ledger")
    eventually((tree / "ready").exists)
    if moment == "later":
        assert await successor.end_orphans() == 0
    owner.kill()
    owner.wait()
    [orphan] = process_tree.ProcessRegistry(successor.registry).orphans()
    assert await successor.end_orphans() >= 5
    assert not running() and not orphan.scratch.exists()
    assert not list(successor.registry.iterdir())


@pytest.mark.parametrize("difference", ["start", "boot", "none"])
async def test_a_stranger_with_a_recorded_pid_is_never_taken_for_an_orphan(tmp_path, difference):
    record = replace(process_tree.ProcessTree.new(), owner=None)
    stranger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True)
    identity = processes.identify(stranger.pid)
    record.members = {processes.Identity(identity.pid, identity.started - (difference == "start"))}
    if difference == "boot":
        record.boot = "an earlier one"
    process_tree.ProcessRegistry(tmp_path).record(record)
    with (tmp_path / f"{record.tag}.json").open("a") as file:
        file.write('{"tag": "cut short')
    (tmp_path / "being-written.json").touch()
    (tmp_path / "never-written.json").touch()
    os.utime(tmp_path / "never-written.json", (0, 0))
    ended = await Launcher(registry=tmp_path).end_orphans()
    stranger.communicate()
    assert (ended, stranger.returncode) == ((1, -15) if difference == "none" else (0, 0))
    assert [path.name for path in tmp_path.iterdir()] == ["being-written.json"]


RECYCLING = """
import subprocess
from pathlib import Path
from earnest.system.processes import started_since, table
old = subprocess.Popen(["sleep", "300"])
while started_since(moment := table.now()):
    pass
old.kill(), old.wait()
Path("/proc/sys/kernel/ns_last_pid").write_text(str(old.pid - 1))
new = subprocess.Popen(["sleep", "300"])
print(new.pid == old.pid, [process.identity.pid for process in started_since(moment)] == [new.pid])
"""


def test_a_new_process_is_found_under_the_pid_of_an_old_one():
    own_pids = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    trial = [*own_pids, "test", "-w", "/proc/sys/kernel/ns_last_pid"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a pid namespace of its own")
    assert subprocess.check_output([*own_pids, sys.executable, "-c", RECYCLING], text=True) == "True True\n"
