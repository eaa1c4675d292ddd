"""Prints the seconds that it takes to import a tokenizer, load its vocabulary and encode some texts.

Stdin is JSON: {"texts"} for ctok, and also {"vocabulary", "pattern"} for tiktoken.
"""

import json
import sys
import time

job = json.load(sys.stdin)
start = time.perf_counter()
if "vocabulary" in job:
    from tiktoken import Encoding
    from tiktoken.load import load_tiktoken_bpe

    ranks = load_tiktoken_bpe(job["vocabulary"])
    encoding = Encoding("floor", pat_str=job["pattern"], mergeable_ranks=ranks, special_tokens={})
    for text in job["texts"]:
        encoding.encode_ordinary(text)
else:
    import ctok

    for text in job["texts"]:
        ctok.token_count(text, "3")
print(time.perf_counter() - start)
