import json

from earnest.queue.ledger import Ledger
from earnest.queue.model import QueueAttempt


def test_a_line_has_the_format_that_llm4ts_reads(tmp_path):
    ledger = Ledger(tmp_path / "new/ledger.jsonl")
    ledger.append(QueueAttempt("a", 1, "done", 12, 1760000000000))
    assert ledger.path.read_text() == '{"id":"a","round":1,"status":"done","ms":12,"at":1760000000000}\n'


def test_another_tools_line_is_read(tmp_path):
    path = tmp_path / "ledger.jsonl"
    path.write_bytes(b'{"id":"a","round":1,"status":"failed","ms":12.0,"at":1,"note":"red","todos":2}\r\n')
    assert Ledger(path).open() == {"a": "red"}


def test_torn_and_foreign_lines_are_passed_over_and_spoil_no_later_one(tmp_path):
    ledger = Ledger(tmp_path / "ledger.jsonl")
    ledger.append(QueueAttempt("mended", 1, "failed", 1, 1, "red"))
    ledger.append(QueueAttempt("mended", 2, "done", 1, 1, "green"))
    with ledger.path.open("ab") as file:
        file.write(b'[1]\n\xff\xfe\n\n{"id":"torn","round":1,"sta')
    ledger.append(QueueAttempt("caf\udce9", 1, "failed", 1, 1, "why"))
    assert ledger.open() == {"caf\udce9": "why"}
    assert json.loads(ledger.path.read_bytes().splitlines()[-1])["note"] == "why"
