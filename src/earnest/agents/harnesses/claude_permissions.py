"""Answers Claude Code when it asks permission to use a tool, as a person at its prompt would."""

import json
import re
from pathlib import Path

from msgspec import Struct

from earnest.text.json_lines import json_line

_SENSITIVE_FILE = re.compile(r"permissions to (?:edit|write to) (/.+) which is a sensitive file")
_DENIAL = "Nobody is there to approve this. Stay within the repository, or give up and say what you need."


class _Question(Struct):
    subtype: str
    decision_reason: str = ""


class _ControlRequest(Struct):
    request_id: str
    request: _Question


def answer_to(line: str, tree: Path) -> bytes | None:
    """The line to send back, if this line of output is such a question."""
    asked = json_line(line, _ControlRequest)
    if asked is None or asked.request.subtype != "can_use_tool":
        return None
    # An empty `updatedInput` keeps the tool's own. The one that we read may have been redacted.
    allow, deny = {"behavior": "allow", "updatedInput": {}}, {"behavior": "deny", "message": _DENIAL}
    decision = allow if _is_the_projects_file(asked.request.decision_reason, tree.resolve()) else deny
    response = {"subtype": "success", "request_id": asked.request_id, "response": decision}
    return json.dumps({"type": "control_response", "response": response}).encode() + b"\n"


def _is_the_projects_file(reason: str, tree: Path) -> bool:
    """Files such as `.npmrc` are part of the job, and are reviewed with the rest. Git's own are not."""
    found = _SENSITIVE_FILE.search(reason)
    path = Path(found[1]).resolve() if found else None
    return path is not None and path.is_relative_to(tree) and ".git" not in path.relative_to(tree).parts
