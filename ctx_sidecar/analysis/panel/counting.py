"""How the panel's parts were counted, said once."""

from operator import attrgetter

from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import listed, one_line


def counted_sentence(requests: list[CountedRequest]) -> str:
    ways = {way for request in requests for way in map(attrgetter("precision", "tokenizer"), request.parts)}
    exact = sorted(method for precision, method in ways if precision == "tokenizer" and method)
    rough = sorted({method or "" for precision, method in ways if precision == "estimate"})
    sentences = [f"Counted with {listed(exact)}."] if exact else []
    if rough:
        methods = "; ".join(filter(None, rough))
        sentences.append(f"~ marks an estimate: {methods}." if methods else "~ marks an estimate.")
    return one_line(" ".join(sentences))
