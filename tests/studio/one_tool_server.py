"""A stand-in MCP server with one tool, which has a form."""

import json
import sys

TOOL = {"name": "file", "inputSchema": {"type": "object", "properties": {"drawer": {"type": "integer"}}}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "desk", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
}

for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        result = RESULTS.get(asked["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
