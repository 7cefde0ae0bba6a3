"""The merge check: finds what cannot go together, and judges the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from earnest.config.phases import registry
from earnest.core.evidence import CHANGED_TEST, SETUP_FAILED, Evidence, Observation
from earnest.core.graph import in_order
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.evidence.test_files import TestFileClassifier
from earnest.git.merge import independent, merge_base
from earnest.merge_check.branches import Selection
from earnest.merge_check.combine import Combiner
from earnest.merge_check.model import Group, Member, MergeCheck, Overlap, Problem, smallest_failing, without
from earnest.merge_check.overlaps import leftovers_of, overlaps_among
from earnest.merge_check.resolve import integrate

_MOST_LOST = 200


async def check_merge(context: RunContext, selection: Selection, *, scan: bool, resolve: bool) -> MergeCheck:
    git = context.repository.git
    base = await (await context.bases.get(selection.base, selection.uses_remote)).with_chosen_plan(
        context.notify_once
    )
    if resolve:
        context.roster.require([registry(context.settings)["merger"].role])
    context.notify_once(context.launcher.protection())
    await context.launcher.end_orphans()
    overlaps = await overlaps_among(git, Combiner(git, base.commit, selection.members))
    members = _suggested_order(selection.members, overlaps)
    combiner = Combiner(git, base.commit, members)
    trial, order, problems = _Trial(context, base, combiner), tuple(combiner.members), []
    while order and (problem := await trial.problem_in(order)):
        problems.append(problem)
        order = without(combiner.graph, order, problem.issues[-1])
    evidence = await trial.final_evidence(order) if order else None
    check = MergeCheck(base.name, base.commit, members, order, evidence, tuple(problems), tuple(overlaps))

    everything = await combiner.combined(tuple(combiner.members))
    if resolve and everything.conflicts:
        check = replace(check, integration=await integrate(context, base, combiner))
    if scan:
        combined = (check.integration.head if check.integration else None) or everything.commit
        sides, leftovers = TestFileClassifier(base.rules.test_paths), []
        for issue in combiner.members:
            leftovers += await leftovers_of(git, issue, await combiner.own_change(issue), combined, sides)
        check = replace(check, leftovers=tuple(leftovers))
    return check


def _suggested_order(members: Sequence[Member], overlaps: Sequence[Overlap]) -> tuple[Member, ...]:
    """Those that share the fewest files go first, so that trouble comes late and holds up little."""
    shared = Counter(issue for overlap in overlaps for issue in overlap.lines)
    by_id = {member.id: member for member in sorted(members, key=lambda member: shared[member.id])}
    return tuple(by_id[issue] for issue in in_order({m.id: m.after for m in by_id.values()}))


@dataclass(frozen=True)
class _Trial:
    context: RunContext
    base: Base
    combiner: Combiner

    async def problem_in(self, group: Group) -> Problem | None:
        """The cheapest kind first: only the last runs the checks."""
        combiner = self.combiner
        if red := next((issue for issue in group if combiner.members[issue].ci == "failed"), None):
            return Problem("ci", (red,))
        if await self._conflicts(group):
            culprits = await smallest_failing(combiner.graph, group, self._conflicts)
            return Problem("conflict", culprits, files=(await combiner.combined(culprits)).conflicts)
        if await self._fails(group):
            culprits = await smallest_failing(combiner.graph, group, self._fails)
            return Problem("checks", culprits, evidence=await self.evidence_for(culprits))
        return None

    async def evidence_for(self, group: Group) -> Evidence:
        return await self.base.verifier.verify(self.base.commit, (await self.combiner.combined(group)).commit)

    async def final_evidence(self, group: Group) -> Evidence:
        """The base lacks the members' new tests, so judging against it misses one that no longer runs."""
        evidence, git = await self.evidence_for(group), self.context.repository.git
        statuses, lost = self.base.verifier.test_statuses, []
        together = await statuses(evidence.head)
        issues = {self.combiner.members[issue].head: issue for issue in group}
        for head in await independent(git, list(issues)) if together else ():
            before = await statuses(await merge_base(git, self.base.commit, head))
            detail = f"It passes on the branch of #{issues[head]}, but not once that is merged."
            lost += [
                Observation(CHANGED_TEST, "review", test, detail)
                for test, status in (await statuses(head)).items()
                if status == "passed" and status not in (before.get(test), together.get(test))
            ]
        return evidence.needing_review(lost[:_MOST_LOST])

    async def _conflicts(self, group: Group) -> bool:
        return bool((await self.combiner.combined(group)).conflicts)

    async def _fails(self, group: Group) -> bool:
        combination = await self.combiner.combined(group)
        if combination.conflicts:
            return False  # It cannot be judged, so it is not what failed.
        self.context.notify_once(f"Checking {self.base.name} + {' + '.join(f'#{issue}' for issue in group)}…")
        evidence = await self.base.verifier.verify(self.base.commit, combination.commit)
        if any(found.subject == "setup" for found in evidence.of_kind(SETUP_FAILED)):
            await self._refuse_broken_setup()
        return evidence.verdict == "failed"

    async def _refuse_broken_setup(self) -> None:
        """If setup fails on the base too, no verdict says anything about the branches."""
        if failure := (await self.base.verifier.baseline(self.base.commit)).setup_failure:
            raise EarnestError(
                f"Setup fails on {self.base.name} itself, so the branches cannot be judged.\n{failure}",
                "Mend that, and run the same command again.",
                kind="setup",
            )
