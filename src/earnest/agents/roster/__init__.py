"""Who serves which role, and who takes over. `policy` decides; `store` is what processes share."""

from earnest.agents.roster.roster import FailoverResult, Roster
from earnest.config.schema import effort_for, roles_of

__all__ = ["FailoverResult", "Roster", "effort_for", "roles_of"]
