"""An MCP server on stdio, with two tools that it marks as read-only and one that it does not."""

import json
import sys

TOOLS = [{"name": name, "description": name, "inputSchema": {"type": "object"},
          "annotations": {"readOnlyHint": name != "cancel"}} for name in ("list", "find", "cancel")]


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}},
                "serverInfo": {"name": "calendar", "version": "1"}}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": f"ran {params['name']}"}]}
    return {"tools": TOOLS} if method == "tools/list" else {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
