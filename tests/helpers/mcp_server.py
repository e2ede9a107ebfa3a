"""An MCP server on its standard streams, with one tool."""

import json
import sys

RESULTS = {
    "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "tea", "version": "1"}},
    "tools/list": {"tools": [
        {"name": "brew", "description": "Brews tea.", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "brewed"}]},
}

for call in map(json.loads, sys.stdin):
    if "id" in call:
        result = RESULTS.get(call["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
