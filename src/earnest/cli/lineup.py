"""The roster of a command."""

from earnest.api.lineup import or_first_installed

__all__ = ["or_first_installed"]
