"""Checks what a review claims against the tree: its tests, files and lines, and its challenges' paths."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from earnest.core import challenge_rules
from earnest.core.agent_results import Review
from earnest.core.citations import Citation, FileIndex
from earnest.core.events import Called
from earnest.core.proof import TestHistory, with_proofs, without_tests_of
from earnest.engine.steps.context import StepContext
from earnest.evidence.cited_tests import tests_at
from earnest.git.blobs import blob_sizes, read_blobs
from earnest.git.tree_files import TreeFile, count_lines, deleted_files, files_of


@dataclass(frozen=True)
class ReviewedTree:
    """What a review is checked against."""

    tests: TestHistory
    files: Mapping[str, TreeFile]
    deleted: Mapping[str, TreeFile]


async def read_tree(context: StepContext) -> ReviewedTree:
    git, at = context.run.repository.git, context.state.at
    tests = await (await context.base()).verifier.test_history(at.base, at.head)
    return ReviewedTree(tests, await files_of(git, at.tree), await deleted_files(git, at.base_tree, at.tree))


async def with_review_checked(context: StepContext, called: Called, tree: ReviewedTree) -> Called:
    """The call as it is stored: with proofs, and with Earnest's own copy of each challenge."""
    review = called.result
    assert isinstance(review, Review)
    base, criteria = await context.base(), context.state.criteria
    challenges = challenge_rules.accept(
        review.challenges, criteria, base.rules.challenges, tree.files, base.verifier.is_test_file
    )
    # A reviewer may cite its own challenge, which has not run yet and is no part of the tree.
    own = [challenge.path for challenge in challenges if challenge.path not in tree.files]
    claims = {judged.id: without_tests_of(own, judged.evidence) for judged in review.criteria}
    citable = {**tree.deleted, **tree.files}
    index = FileIndex(citable)
    citations = {
        c.id: [await _with_tests(context, tree, one) for one in index.citations_in(claims[c.id], c.text)]
        for c in criteria
    }
    lengths = await count_lines(
        context.run.repository.git, {path: citable[path] for path in _cited_with_lines(citations.values())}
    )
    review, proofs = with_proofs(review, claims, tree.tests, citations, lengths)
    return replace(called, result=replace(review, challenges=()), proofs=proofs, challenges=challenges)


async def _with_tests(context: StepContext, tree: ReviewedTree, citation: Citation) -> Citation:
    path = citation.paths[0] if len(citation.paths) == 1 else ""
    tests = [test for test in tree.tests.statuses if test.startswith(f"{path}::")]
    # A source file may hold tests too, as in Rust. Citing the whole file counts as citing the source.
    is_of_tests = citation.lines or (await context.base()).verifier.is_test_file(path)
    if not (tests and is_of_tests and path in tree.files):
        return citation
    git, blob = context.run.repository.git, tree.files[path].id
    content = (await read_blobs(git, await blob_sizes(git, [blob]))).get(blob, b"")
    return dataclasses.replace(citation, tests=tests_at(citation, content, tests))


def _cited_with_lines(citations: Collection[Sequence[Citation]]) -> set[str]:
    return {path for group in citations for citation in group if citation.lines for path in citation.paths}
