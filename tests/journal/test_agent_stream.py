from earnest.journal.agent_stream import StreamReader, add_to_stream
from earnest.journal.journal import Journal
from earnest.journal.log_files import stream_file


def texts(reader):
    return [utterance.text for utterance in reader.read()]


def test_a_reader_gets_each_whole_line_once(tmp_path):
    journal = Journal(tmp_path)
    add_to_stream(journal, "1", "earlier")
    reader = StreamReader(journal, "1", from_end=True)
    add_to_stream(journal, "1", "one\n\n  \x1b[2Jtwo")
    assert (texts(reader), texts(reader)) == (["one", "  two"], [])
    with stream_file(journal, "1").open("a") as file:
        print("2026-01-05T12:00:00+00:00 ha", end="", file=file, flush=True)
        assert texts(reader) == []
        print("lf", file=file)
    assert texts(reader) == ["half"]


def test_a_reader_starts_over_after_rotation(tmp_path):
    journal = Journal(tmp_path)
    add_to_stream(journal, "1", "a long first line")
    reader = StreamReader(journal, "1", from_end=True)
    stream_file(journal, "1").unlink()
    add_to_stream(journal, "1", "new")
    assert texts(reader) == ["new"]
