"""How the panel's parts were counted, said once."""

from ctx_sidecar.core.prompt.cohorts import first_parts
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import listed, one_line


def counted_sentence(requests: list[CountedRequest]) -> str:
    ways = {(part.precision, part.tokenizer) for request in requests for part in first_parts(request.cohorts)}
    exact = sorted(tr(method) for precision, method in ways if precision == "tokenizer" and method)
    rough = sorted({tr(method or "") for precision, method in ways if precision == "estimate"})
    sentences = [tr("Counted with {names}.", names=listed(exact))] if exact else []
    if rough:
        methods = "; ".join(method for method in rough if method and method not in exact)
        sentences.append(
            tr("~ marks a part that is estimated, by {methods}.", methods=methods)
            if methods
            else tr("~ marks a part that is estimated.")
        )
    return one_line(" ".join(sentences))
