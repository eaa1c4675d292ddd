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
        methods = "; ".join(method for method in rough if method and method not in exact)
        sentences.append(f"~ marks a part that is estimated{', by ' * bool(methods)}{methods}.")
    return one_line(" ".join(sentences))
