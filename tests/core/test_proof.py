"""What Earnest makes of a reviewer's evidence."""

import pytest

from earnest.core import proof
from earnest.core.agent_results import Judged, Plan, Review, Work
from earnest.core.citations import FileIndex
from earnest.core.result_schema import SchemaChoices, schema_of

FIXED = [
    "tests/test_a.py::test_new",
    "tests/test_a.py::test_rows[2]",
    "tests/test_b.py::test_same_name",
    "test_basket.py::Totals::test_free_shipping",
    "slug.test.js::slug > turns spaces into dashes",
    "slug.test.js::spaces",
    "cart_test.go::TestTotal/with_discount",
]
OLD = ["tests/test_a.py::test_one", "tests/test_a.py::test_rows[1]", "tests/test_a.py::test_same_name"]
OLD += ["csv.test.js::returns an error", "csv.test.js::parseLine", "csv.test.js::quotes are kept"]
STATUSES = dict.fromkeys([*FIXED, *OLD, "tests/test_a.py::test_needs_a_package"], "passed")
STATUSES |= dict.fromkeys(["tests/test_a.py::test_skipped", "TestSlow"], "skipped")
STATUSES |= dict.fromkeys(["csv.test.js::quotes", "slug.test.js::spaces twice"], "skipped")
LENGTHS = {
    "README.md": 295,
    "Makefile": 4,
    "build": 2,
    "src/shop/cart.py": 20,
    "src/shop/__init__.py": 1,
    "src/mail/__init__.py": 5,
    "docs/user guide.md": 9,
    "app/[id]/page.tsx": 30,
    "docs/größe.md": 3,
    "tests/test_a.py": 40,
    "tests/test_b.py": 10,
    "test_basket.py": 10,
    "slug.test.js": 10,
    "cart_test.go": 10,
    "csv.test.js": 10,
}


def checked(evidence, criterion="", status="met", **more):
    review, proofs = proof.with_proofs(
        Review((Judged("AC-1", status, evidence, **more),)),
        {"AC-1": evidence},
        proof.TestHistory(STATUSES, FIXED, OLD),
        {"AC-1": FileIndex(LENGTHS).citations_in(evidence, criterion)},
        LENGTHS,
    )
    return review.criteria[0], proofs[0] if proofs else None


@pytest.mark.parametrize(
    ("kind", "texts"),
    {
        "red_to_green": [
            "tests/test_a.py::test_new passes",
            "`./tests/test_a.py::test_new`.",
            "test_a.py::test_new and tests/test_a.py::test_one",
            "see test_new",
            "tests/test_a.py::test_rows",
            "Totals.test_free_shipping",
            "the test 'turns spaces into dashes'",
            "slug.test.js::spaces",
            "slug.test.js > spaces",
            "It turns spaces into dashes",
            "TestTotal/with_discount",
        ],
        "passed_before": [
            "tests/test_a.py::test_one",
            "tests/test_a.py::test_rows[1]",
            "tests/test_a.py::test_same_name",
            "test_same_name in tests/test_a.py",
            "csv.test.js::quotes are kept",
            "the test 'returns an error'",
            "parseLine in csv.test.js",
            "test_one, and src/shop/cart.py:3",
        ],
        "cited": [
            "src/shop/cart.py:20",
            "cart.py:2-7",
            "`parseLine` at cart.py:2 returns an error",
            "shop/cart.py#L4",
            "(README.md, line 295)",
            "lines 3-4 of `README.md`",
            "/home/ada/trees/1/src/shop/cart.py:3",
            "b/src/shop/cart.py",
            "src\\shop\\cart.py:3:14",
            "src/shop/cart.py::total",
            "docs/user guide.md:9",
            "app/[id]/page.tsx:12",
            "docs/größe.md:1",
            "Makefile:2",
            "tests/test_a.py::test_needs_a_package",
        ],
        "opinion": [
            "",
            "237c1db7",
            "It handles spaces, and the build is fine.",
            "os.path.join does it, e.g. in v1.2.3, and/or Node.js",
            "http://localhost:8080/docs/gone.md and example.com:443 at 10:30",
            "res.json() and router.go(1) write out/report.json",
            "/usr/lib/python3/os.py:12",
            "__init__.py:1",
        ],
    }.items(),
)
def test_the_proof_is_computed_from_the_evidence(kind, texts):
    found = {text: (judged.status, shown.kind) for text in texts for judged, shown in [checked(text)]}
    assert found == dict.fromkeys(texts, ("met", kind))


@pytest.mark.parametrize(
    ("evidence", "says"),
    [
        ("README.md:973", "There is no README.md:973: the file ends at line 295."),
        ("README.md line 296", "README.md:296"),
        ("README.md:290-400", "README.md:290-400"),
        ("cart.py:0", "src/shop/cart.py:0"),
        ("__init__.py:6", "__init__.py:6"),
        ("docs/discounts.md", "There is no file docs/discounts.md."),
        ("Done in lib/cart.py.", "lib/cart.py"),
        ("settings.json", "settings.json"),
        ("tests/test_a.py::test_new, documented at docs/new.md:1", "docs/new.md"),
        ("tests/test_a.py::test_on", "did not see tests/test_a.py::test_on pass"),
        ("tests/test_a.py::test_skipped", "did not see"),
        ("test_skipped in tests/test_a.py", "did not see tests/test_a.py::test_skipped pass"),
        ("the test 'spaces twice' in slug.test.js", "did not see slug.test.js::spaces twice pass"),
        ("see TestSlow.", "did not see TestSlow pass"),
    ],
)
def test_what_is_not_there_leaves_a_criterion_pending(evidence, says):
    judged, _ = checked(evidence)
    assert judged.status == "pending" and says in judged.evidence and judged.evidence.endswith(evidence)


def test_a_missing_file_that_the_criterion_names_is_no_false_citation():
    assert checked("It writes out/index.md", criterion="Export to out/index.md")[0].status == "met"


def test_an_objection_is_left_as_it_is():
    assert checked("docs/new.md is missing", status="not_met") == (
        Judged("AC-1", "not_met", "docs/new.md is missing"),
        None,
    )


@pytest.mark.parametrize(
    ("test", "demands", "status"),
    [("test_one", "change", "pending"), ("test_one", "no_change", "met"), ("test_new", "change", "met")],
)
def test_new_behaviour_is_not_shown_by_a_test_that_passed_before(test, demands, status):
    assert checked(test, demands=demands)[0].status == status


def test_a_reviewers_own_challenge_is_not_a_citation():
    said = "tests/test_edge.py::test_zero and cart.py:3"
    assert proof.without_tests_of(["tests/test_edge.py"], said) == " and cart.py:3"


def test_a_schema_lists_what_is_valid_in_this_call():
    choices = SchemaChoices(("AC-1", "R-1"), ("verify",), ("challenges",))
    review = schema_of(Review, choices)["properties"]
    ids = [
        review["criteria"]["items"]["properties"]["id"],
        review["accepted_test_changes"]["items"]["properties"]["criterion"],
        review["challenges"]["items"]["properties"]["criterion"],
        review["findings"]["items"]["properties"]["affected_acs"]["items"],
    ]
    assert [one["enum"] for one in ids] == [["AC-1", "R-1"]] * 4
    assert schema_of(Plan, choices)["properties"]["phases"]["items"]["enum"] == ["verify"]
    assert "disputed" not in schema_of(Work, choices)["properties"]
    assert "challenges" not in schema_of(Review)["properties"]
