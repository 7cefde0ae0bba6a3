"""The least that an MCP server can be. Its tool gives the variable LOCKER backwards."""

import json
import os
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "locker", "version": "1"},
    },
    "tools/list": {
        "tools": [
            {"name": "tell", "description": "Tells.", "inputSchema": {"type": "object", "properties": {}}}
        ]
    },
    "tools/call": {"content": [{"type": "text", "text": os.environ.get("LOCKER", "")[::-1]}]},
}

if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            known = message["method"] in RESULTS
            answer = (
                {"result": RESULTS[message["method"]]}
                if known
                else {"error": {"code": -32601, "message": "No"}}
            )
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
