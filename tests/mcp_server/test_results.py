import msgspec

from earnest.core.evidence import CheckResult, Evidence, Observation
from earnest.core.summary import Summary
from earnest.mcp_server.results import issues_of, log_of, verification_of

LONG = "😀" * 20_000


def size(result):
    return len(msgspec.json.encode(result))


def test_results_stay_small_and_count_what_they_leave_out():
    issues = issues_of([Summary(str(number), LONG, "blocked", detail=LONG) for number in range(100)])
    assert (issues.issues[0].id, len(issues.issues) + issues.omitted) == ("0", 100)

    checks = (*[CheckResult("green", True)] * 30, *[CheckResult("red", False, output=LONG)] * 30)
    findings = (Observation("test_failing", "failure", LONG, LONG),) * 30
    found = verification_of(
        Evidence("failed", "a", "b", checks, (LONG,) * 30, findings, omitted={"flaky": 5}), []
    )
    assert found.checks[0].name == "red"
    assert len(found.checks) + len(found.fixed_tests) + len(found.findings) + found.omitted == 125

    log = log_of("1", f"{LONG}\n" * 10 + "\x1b[31mlast", lines=200)
    assert (log.truncated, log.text[-6:]) == (True, "…\nlast")
    assert max(map(size, (issues, found, log))) < 45_000
