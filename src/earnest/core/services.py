"""A server that checks and agents need, as the configuration declares it."""

from typing import Annotated

from msgspec import Meta

from earnest.core.options import Count, doc
from earnest.core.record import Record


class Service(Record, frozen=True):
    """One entry of `[[services]]`. `{dir}` stands for an empty folder and `{port}` for a free port."""

    name: Annotated[str, Meta(min_length=1), doc("Its name in messages.")]
    run: Annotated[str, Meta(min_length=1), doc("A shell command that stays in the foreground.")]
    ready: Annotated[str | None, doc("Exits 0 once it is up. Default: its port accepts a connection.")] = None
    env: Annotated[dict[str, str], doc("Variables for checks and agents.")] = {}
    timeout: Annotated[Count, doc("Seconds for it to come up.")] = 60
