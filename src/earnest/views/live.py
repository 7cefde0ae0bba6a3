"""Keeps the grid at the foot of the terminal. Only this module needs rich."""

from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.text import Text

from earnest.views.board import Row
from earnest.views.grid import grid


class LiveGrid:
    """Redraws the grid in place."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)

    def draw(self, rows: Sequence[Row], now: float) -> None:
        width, height = self._console.size
        lines = [Text.from_ansi(line) for line in grid(rows, now, width, height - 1)]
        for line in lines:
            line.truncate(width)
        self._live.update(Text("\n").join(lines))
        self._live.start()
        self._live.refresh()

    def close(self) -> None:
        self._live.stop()
