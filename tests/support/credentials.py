"""Request bodies with a credential, always "SECRET", in each place where an API or an SDK takes one."""

HELLO = [{"role": "user", "content": "hello world"}]
HEADERS = {"Authorization": "Bearer SECRET", "name": "SECRET"}
SCHEMA = {"type": "object", "properties": {"api_key": {"type": "string"}, "headers": {"type": "object"}}}
HOSTED_SERVER = {
    "type": "mcp",
    "server_label": "tides",
    "server_url": "https://tides.example/SECRET/mcp",
    "authorization": "SECRET",
    "headers": HEADERS,
}
BODIES = {
    "openai-chat": {
        "model": "gpt-4o",
        "messages": HELLO,
        "tools": [{"type": "function", "function": {"name": "sign_in", "parameters": SCHEMA}}],
        "temperature": 0,
        "api_key": "SECRET",
        "extra_headers": HEADERS,
        "vertex_credentials": "SECRET " * 400,
        "a_name_never_seen": "SECRET",
        "metadata": {"user_api_key": "SECRET"},
        "data_sources": [{"type": "search", "parameters": {"authentication": {"key": "SECRET"}}}],
    },
    "openai-responses": {
        "model": "gpt-4o",
        "input": HELLO,
        "tools": [HOSTED_SERVER, {"type": "shell", "environment": {"secrets": [{"value": "SECRET"}]}}],
    },
    "anthropic-messages": {
        "model": "claude-sonnet-4-5",
        "system": "Plan the berths.",
        "messages": HELLO,
        "mcp_servers": [
            {"name": "tides", "url": "https://x.example/?k=SECRET", "authorization_token": "SECRET"}
        ],
    },
    "gemini": {
        "model": "gemini-2.5-flash",
        "contents": [{"role": "user", "parts": [{"text": "hello world"}]}],
        "config": {
            "systemInstruction": "Plan the berths.",
            "http_options": {"headers": HEADERS},
            "tools": [
                {"googleMaps": {"authConfig": {"apiKey": "SECRET"}}},
                {"mcpServers": [{"name": "tides", "streamableHttpTransport": {"headers": HEADERS}}]},
            ],
        },
    },
}
