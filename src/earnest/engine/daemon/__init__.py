"""Takes labelled issues, and looks after their pull requests until a person merges or closes them."""

from earnest.engine.daemon.loop import Daemon, Outcome
from earnest.engine.daemon.rounds import Charter

__all__ = ["Charter", "Daemon", "Outcome"]
