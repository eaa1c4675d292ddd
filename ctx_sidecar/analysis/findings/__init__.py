"""What could be changed to free tokens. A healthy session has no findings, so each rule has a floor."""

from ctx_sidecar.analysis.findings import bulk, repeats, unused
from ctx_sidecar.analysis.findings.finding import Finding, Findings, Subject
from ctx_sidecar.analysis.history import History
from ctx_sidecar.core.exchanges import CountedRequest

__all__ = ["Finding", "Findings", "findings"]

# In order of precedence: a part that one finding would free is not offered to the later rules.
_RULES = (
    unused.leftover_results,
    repeats.duplicates,
    unused.never_called,
    bulk.oversized_results,
    bulk.large_instruction_files,
    bulk.large_skill_listing,
    bulk.buried_instructions,
)


def findings(request: CountedRequest, history: History | None) -> list[Finding]:
    """The most tokens first. Without a history, the rules that need one find nothing."""
    subject = Subject(request, history)
    found: list[Finding] = []
    for rule in _RULES:
        for finding in list(rule(subject)):
            found.append(finding)
            subject.claim(finding.part_ids)
    return sorted(found, key=lambda finding: -finding.tokens)
