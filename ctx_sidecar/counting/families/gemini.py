"""Google's models."""

from ctx_sidecar.counting.families.base import Family


class Gemini(Family):
    pass
