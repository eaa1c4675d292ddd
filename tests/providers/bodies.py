"""One conversation, written for each API."""

from tests.providers.pictures import encoded, png

PICTURE = encoded(png(640, 480))
SCHEMA = {"type": "object", "properties": {"port": {"type": "string", "description": "Its name."}}}
TOOL = {"name": "mcp__harbour__tides", "description": "Look up the tides."}

BODIES = {
    "openai-chat": {
        "tools": [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}],
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "High water?"},
                    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PICTURE}"}},
                ],
            },
            {
                "role": "assistant",
                "content": "Looking.",
                "reasoning_content": "Use the table.",
                "tool_calls": [
                    {"id": "c1", "function": {"name": TOOL["name"], "arguments": '{"port":"Leith"}'}}
                ],
            },
            {"role": "tool", "tool_call_id": "c1", "content": "06:40"},
        ],
    },
    "openai-responses": {
        "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
        "instructions": "Be brief.",
        "input": [
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": "High water?"},
                    {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"},
                ],
            },
            {"type": "reasoning", "summary": [], "content": [{"text": "Use the table."}]},
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "Looking."}],
            },
            {"type": "function_call", "call_id": "c1", "name": TOOL["name"], "arguments": '{"port":"Leith"}'},
            {"type": "function_call_output", "call_id": "c1", "output": "06:40"},
        ],
    },
    "anthropic-messages": {
        "tools": [TOOL | {"input_schema": SCHEMA}],
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "High water?"},
                    {"type": "image", "source": {"type": "base64", "data": PICTURE}},
                ],
            },
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Use the table.", "signature": "c2ln"},
                    {"type": "text", "text": "Looking."},
                    {"type": "tool_use", "id": "c1", "name": TOOL["name"], "input": {"port": "Leith"}},
                ],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "06:40"}]},
        ],
    },
    "gemini": {
        "tools": [{"functionDeclarations": [TOOL | {"parametersJsonSchema": SCHEMA}]}],
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {
                "role": "user",
                "parts": [
                    {"text": "High water?"},
                    {"inlineData": {"mimeType": "image/png", "data": PICTURE}},
                ],
            },
            {
                "role": "model",
                "parts": [
                    {"text": "Use the table.", "thought": True},
                    {"text": "Looking."},
                    {"functionCall": {"name": TOOL["name"], "args": {"port": "Leith"}}},
                ],
            },
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": TOOL["name"], "response": {"output": "06:40"}}}],
            },
        ],
    },
}
