"""Breakdowns of a full context at the end of a large transcript, and usage while one is being counted."""

import gzip
import json
import subprocess
import time
from collections.abc import Iterator
from statistics import quantiles

from ctx_sidecar.counting.vocabulary import FOLDER, VOCABULARIES
from tests.benchmark.bench import Bench, check_near, settle
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, faster, ms, within
from tests.benchmark.floors import floor
from tests.benchmark.writers import WRITERS
from tests.support.client import Client, clean_environment

_STARTS = 3  # ctok takes seconds
_TURNS = 3


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        session, times = bench.conversation(kind, bench.plan.large), Times()
        for _ in range(min(_STARTS, bench.plan.starts)):
            session.fill_context()
            with bench.server(session) as server:
                tokens, texts = _time_breakdowns(server, session, times)
            times.taken["floor"].append(_load_and_encode(bench, kind.tokenizer, texts))
        case = f"{kind.title}, {kind.tokenizer}"
        what = f"First breakdown of {tokens:,} tokens, {case}"
        yield within(1.5, what, "loading and encoding", times["first"], times["floor"])
        yield faster(10, f"Breakdown after one more turn, {case}", "the first", times["next"], times["first"])

        session.fill_context()
        with bench.server(session) as server:
            _time_usage(server, session, times)
        slow = quantiles(times.taken["busy"], n=100, method="inclusive")[-1]
        figures = f"p99 {ms(slow)} of {len(times.taken['busy']):,} against {ms(times['idle'])}"
        yield within(
            20, f"Usage during a first breakdown, {case}", "its idle median", slow, times["idle"], figures
        )


def _time_breakdowns(server: Client, session: Conversation, times: Times) -> tuple[int, list[str]]:
    """Returns the first request's size and texts."""
    with times.of("first"):
        first = server.breakdown(session.ref)
    parts = server.breakdown(session.ref, includeText=True)["parts"]
    check_near(first["counted"], session.used)
    for _ in range(_TURNS):
        settle(server, session)
        session.turn()
        with times.of("next"):
            latest = server.breakdown(session.ref)
        check_near(latest["counted"], session.used)
    return first["counted"], [part["text"] for part in parts]


def _time_usage(server: Client, session: Conversation, times: Times) -> None:
    def ask(key: str) -> None:
        with times.of(key):
            server.usage(session.ref)
        time.sleep(0.002)

    request = server.start("context/breakdown", {"session": session.ref, "detail": "categories"})
    while server.replies.empty():
        ask("busy")
    server.result(request)
    settle(server, session)
    for _ in range(200):
        ask("idle")


def _load_and_encode(bench: Bench, tokenizer: str, texts: list[str]) -> float:
    home, job = bench.new_folder(), {"texts": texts}
    if tokenizer == "tiktoken":
        vocabulary = home / "o200k_base.tiktoken"
        vocabulary.write_bytes(gzip.decompress((FOLDER / f"{vocabulary.name}.gz").read_bytes()))
        job |= {"vocabulary": str(vocabulary), "pattern": VOCABULARIES["o200k_base"].split_pattern}
    environment = clean_environment(home, TIKTOKEN_CACHE_DIR="")
    return float(subprocess.check_output(floor("encode"), input=json.dumps(job).encode(), env=environment))
