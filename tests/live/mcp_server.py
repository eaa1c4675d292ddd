"""A stdio MCP server with instructions and two tools. Kernels start it with COMMAND."""

import json
import sys

COMMAND = [sys.executable, __file__]
INSTRUCTIONS = "Harbour data is refreshed hourly. Always name the port in full."
TOOLS = [
    {
        "name": "tide_table",
        "description": "Gives the next high water at a port.",
        "inputSchema": {
            "type": "object",
            "properties": {"port": {"type": "string", "description": "The port's name."}},
            "required": ["port"],
        },
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": "list_berths",
        "description": "Lists the berths that are free tonight.",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": True},
    },
]


def result_of(tool: str, arguments: dict) -> str:
    if tool == "tide_table":
        return f"High water at {arguments.get('port')} is at 06:42 and stands 4.7 metres."
    return "Berths 3, 8 and 21 are free tonight."


def answer(method: str, params: dict) -> dict:
    match method:
        case "initialize":
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "harbour", "version": "1.0.0"},
                "instructions": INSTRUCTIONS,
            }
        case "tools/list":
            result = {"tools": TOOLS}
        case "tools/call":
            text = result_of(params["name"], params.get("arguments") or {})
            result = {"content": [{"type": "text", "text": text}]}
        case "ping":
            result = {}
        case _:
            return {"error": {"code": -32601, "message": f"no method {method}"}}
    return {"result": result}


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = answer(message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
