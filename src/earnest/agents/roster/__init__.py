"""Who serves which role, and who takes over. `choice` decides; `store` is what processes share."""

from earnest.agents.roster.leasing import Roster, Setback
from earnest.config.executors import effort_for, roles_of

__all__ = ["Roster", "Setback", "effort_for", "roles_of"]
