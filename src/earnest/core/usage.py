"""What agent calls cost."""

from __future__ import annotations

from earnest.core.record import Record


class Usage(Record, frozen=True):
    """Tokens and dollars."""

    input_tokens: int = 0
    """Not counting tokens read from the provider's cache."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cost_usd + other.cost_usd,
        )
