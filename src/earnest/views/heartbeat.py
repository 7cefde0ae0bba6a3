"""What a run says when it has no news, so that it never looks like a hang."""

from earnest.views.board import Board
from earnest.views.format import duration
from earnest.views.summaries import tally
from earnest.views.table import clipped

BEAT_SECONDS = 30
_SLOWEST_BEAT = 300


class Heartbeat:
    """Produces a line of progress when there has been none for a while."""

    def __init__(self, board: Board, began_at: float) -> None:
        self._board, self._began_at = board, began_at
        self._warned: dict[str, float] = {}
        """By issue, the start of the silence that was warned of."""

    def beat(self, now: float, silence: float) -> list[str]:
        """Nothing until the run has been silent for long enough. Lines get rarer in a long wait."""
        running, age = self._board.in_states("running"), now - self._began_at
        if silence < (BEAT_SECONDS if running else min(max(BEAT_SECONDS, age / 10), _SLOWEST_BEAT)):
            return []
        states = tally(row.summary for row in self._board.rows.values())
        lines = [": ".join(filter(None, [f"still going after {duration(age)}", states]))]
        for row in self._board.in_states("running", "waiting"):
            lines.append(clipped(f"#{row.summary.id} {row.doing(now)}", 100))
        return lines

    def stalls(self, now: float) -> list[str]:
        """One warning for each silence."""
        warnings = []
        for issue, row in self._board.rows.items():
            if row.is_stalled(now) and self._warned.get(issue) != row.last_active_at:
                self._warned[issue] = row.last_active_at
                warnings.append(
                    f"#{issue} has been silent for {duration(now - row.last_active_at)} ({row.doing(now)}). "
                    f"`earnest logs {issue} -v` shows what it did last; `earnest abort {issue}` stops it."
                )
        return warnings
