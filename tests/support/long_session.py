"""A session that is too long for one screen, one page of parts, or a chart with a bar for each request."""

from tests.support.pi_session import PiSession

FOLDER = "packages/harbour/src/tides/tables/north"


def read_many_files(session: PiSession, reads: int) -> PiSession:
    """Request N has 1,000 + 10 N tokens, and there are `reads` + 1. Later files are smaller."""
    session.system({"preamble": "Be brief."}, [{"name": "read", "description": "Reads.", "parameters": {}}])
    session.say("read the tables")
    for number in range(1, reads + 1):
        session.reply(1000 + 10 * number, "", calls=[(f"c{number}", "read", {"path": file_of(number)})])
        session.result(f"c{number}", "read", "ebb " * max(400 // number, 1))
    session.reply(1010 + 10 * reads)
    return session


def file_of(number: int) -> str:
    return f"{FOLDER}/table{number}.txt"
