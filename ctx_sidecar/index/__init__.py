"""The history index: what queries have learnt of a session, checked against its files before each use.

It is disposable. Deleting it, at any moment, changes no answer, and usage never reads it.
"""
