"""An agent call that belongs to no issue's journal, made again for as long as `core.recovery` says."""

from dataclasses import replace

from earnest.core.events import Failed
from earnest.core.state import Attempts
from earnest.engine.asking import Answer, Errand, ask
from earnest.engine.engine import Engine
from earnest.engine.queue.patience import Patience


async def ask_patiently(engine: Engine, errand: Errand) -> Answer:
    """The first answer that is no failure, or else the last."""
    patience, attempts = Patience(engine), Attempts()
    while failure := (answer := await ask(engine, errand)).failure:
        await patience.bear(Failed(failure, replaceable=answer.replaceable), attempts)
        if patience.stopped:
            break
        if failure.kind == "no_result":
            errand = replace(errand, facts={**errand.facts, "problem": failure.message})
    return answer
