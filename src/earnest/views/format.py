"""Times, money and counts, short enough for a column."""


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, days = minutes // 60, minutes // (24 * 60)
    if days > 1:
        return f"{days}d{hours % 24:02}h"
    if hours:
        return f"{hours}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def dollars(amount: float) -> str:
    """Nothing for zero, which mostly means that the agent does not report its cost."""
    if not amount:
        return ""
    return f"${amount:,.2f}" if amount >= 0.005 else "<$0.01"


def count(number: int) -> str:
    if number < 10_000:
        return f"{number:,}"
    return f"{number / 1e3:.0f}k" if number < 999_500 else f"{number / 1e6:,.1f}M"
