"""What could be changed to free tokens. A healthy session has no findings, so each rule has a floor."""

from ctx_sidecar.analysis.findings import compaction, instructions, pile, repeats, unused
from ctx_sidecar.analysis.findings.examination import Examination, FindingInputs
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.findings import Finding

# In order of precedence: a part that one finding would free is not offered to the later rules.
_RULES = (
    unused.leftover_results,
    repeats.repeated_contents,
    unused.never_called,
    pile.oversized_results,
    pile.old_results,
    pile.thinking,
    instructions.large_instruction_files,
    instructions.large_skill_listing,
    instructions.buried_skills,
)


def headline(finding: Finding) -> str:
    if not finding.tokens:
        return finding.title
    return tr("{title} (frees up to {tokens:,} tokens)", title=finding.title, tokens=finding.tokens)


def findings(request: CountedRequest, inputs: FindingInputs) -> list[Finding]:
    """The most tokens first. Without a history, the rules that need one find nothing."""
    examination = Examination(request, inputs)
    found: list[Finding] = []
    for rule in _RULES:
        for finding in rule(examination):
            found.append(finding)
            examination.closed_ids.update(finding.part_ids)
    found += compaction.folded_messages(examination, found)
    return sorted(found, key=lambda finding: -finding.tokens)
