"""A language server that does nothing."""

from pygls.lsp.server import LanguageServer

LanguageServer("bare", "1").start_io()
