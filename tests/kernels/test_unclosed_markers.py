"""Texts that would take minutes if a search began again at each opener."""

import pytest

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.subjects import subject_of
from ctx_sidecar.kernels import all_kernels


@pytest.mark.parametrize(
    "opener", ['<file path="a">\n', '<project_instructions path="a">', "<skill><name>a</name>", "        "]
)
def test_openers_that_are_never_closed_lose_no_text(opener):
    typed = opener * 40_000
    system = f"<repo-rules>\n<skills>\n{typed}\n</skills>\n</repo-rules>"
    prompt = Prompt([blocks.instructions(system), blocks.message("user", typed)])
    for kernel in all_kernels():
        assert "".join(block.text for block in kernel.attribute(prompt).blocks) == system + typed


def test_a_subject_is_found_past_an_open_string_and_many_changes_of_folder():
    assert subject_of('run({cmd: "' + "\\" * 200 + '\n, path: "tides.py"})').text == "tides.py"
    assert subject_of({"command": "cd a; " * 50_000 + "ls"}).text == "ls"
