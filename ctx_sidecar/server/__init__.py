"""The language server. This is the only package that knows JSON-RPC."""
