"""An ACP agent that does as its editor says.

It writes each line in a request's `params.say`, and then answers with `params.answer`. It copies all that it
hears to the file that it is given.
"""

import json
import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: os._exit(42))
    with open(sys.argv[1], "ab", buffering=0) as heard:
        for line in sys.stdin.buffer:
            heard.write(line)
            try:
                message = json.loads(line)
                orders = dict(message["params"])
            except (ValueError, KeyError, TypeError, RecursionError):
                continue
            answer = (
                [json.dumps({"id": message["id"], **orders["answer"]}) + "\n"] if "answer" in orders else []
            )
            sys.stdout.buffer.write("".join([*orders.get("say", []), *answer]).encode("latin-1"))
            sys.stdout.buffer.flush()
            if "leave_behind" in orders:
                subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"])
            if "exit" in orders:
                print("last words", file=sys.stderr, flush=True)
                os._exit(orders["exit"])
