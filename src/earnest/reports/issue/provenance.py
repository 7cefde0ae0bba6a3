"""How the change was made: by whom, in which phases, and at what cost."""

from collections.abc import Iterator

from earnest.core.evidence import FAILING_TEST
from earnest.core.phase_selection import ALWAYS
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.text.markdown_escaping import code_span, escape_inline


def provenance(state: State, ending: Ending) -> Iterator[str]:
    yield f"State: {code_span(ending.state)}" + (f" ({code_span(ending.reason)})." if ending.reason else ".")
    reviewers = {phase: state.judged[phase].executor for phase in state.current_reviews}
    if state.totals.coders:
        yield f"Written by {', '.join(map(code_span, state.totals.coders))}."
    for phase, executor in reviewers.items():
        who = "which also wrote code here" if executor in state.totals.coders else "which wrote none of it"
        yield f"Reviewed ({phase}) in a fresh conversation by {code_span(executor)}, {who}."
    if route := state.progress.route:
        source = "--phases" if route.source == "flag" else route.source
        chosen = f", chosen from {source}" if route.phases != ALWAYS and not state.job.gate_only else ""
        yield " ".join([f"Phases: {', '.join(route.phases)}{chosen}.", *map(escape_inline, route.warnings)])
    if (written_first := state.progress.tests_first) and written_first.verdict == "failed":
        yield f"Tests were written first, and seen to fail ({len(written_first.of_kind(FAILING_TEST))})."
    if state.totals.set_aside:
        refs = ", ".join(map(code_span, state.totals.set_aside[-5:]))
        yield f"Edits made outside a writing phase were left out. The clone that ran it keeps them in {refs}."
    usage = state.totals.usage
    cost = f"${usage.cost_usd:.2f}" if usage.cost_usd else "no price reported"
    yield f"Agent calls: {state.totals.calls}, of which fixes: {len(state.progress.fixes)}."
    if usage.tokens:
        yield f"Cost: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out; {cost}."
    elif state.totals.calls:
        yield f"Cost: no tokens reported; {cost}."
