import json
import os
import re

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.pi_family import omp, pi


@pytest.fixture
def environment(home):
    return Environment({}, home)


@pytest.fixture
def installer():
    return pi.KERNEL.installer()


def install(installer, environment, data_folder):
    [change] = installer.plan_install(environment, data_folder)
    change.path.parent.mkdir(parents=True, exist_ok=True)
    change.path.write_bytes(change.content)
    return change


def setup_in(change):
    return json.loads(re.search(r"^const SETUP = (.*);$", change.content.decode(), re.MULTILINE)[1])


@pytest.mark.parametrize("kernel", [omp.KERNEL, pi.KERNEL], ids=lambda kernel: kernel.name)
def test_the_copy_names_its_kernel_and_the_data_folder(kernel, environment, home):
    [change] = kernel.installer().plan_install(environment, home / "data")
    assert change.path.parent == home / f".{kernel.name}" / "agent" / "extensions"
    assert setup_in(change) == {"kernel": kernel.name, "dataFolder": str(home / "data")}
    assert not change.path.parent.exists(), "a plan writes nothing"


def test_an_odd_folder_name_stays_a_string(installer, environment, home):
    folder = home / 'a "b" \\1 ${c} `d`\n\u2028é'
    [change] = installer.plan_install(environment, folder)
    assert setup_in(change)["dataFolder"] == str(folder)


def test_a_second_run_plans_nothing(installer, environment, home):
    assert not installer.is_installed(environment)
    install(installer, environment, home / "data")
    assert installer.is_installed(environment)
    assert installer.plan_install(environment, home / "data") == []


def test_a_copy_that_differs_is_updated(installer, environment, home):
    first = install(installer, environment, home / "old")
    second = install(installer, environment, home / "new")
    assert (second.path, second.summary) == (first.path, "update the capture extension")


def test_removal_takes_only_our_file(installer, environment, home):
    assert installer.plan_removal(environment, home) == []
    ours = install(installer, environment, home).path
    ours.with_name("theirs.ts").write_text("export default () => {};")
    assert [(change.path, change.content) for change in installer.plan_removal(environment, home)] == [
        (ours, None)
    ]


@pytest.mark.parametrize(
    "obstacle",
    [
        "file",
        "folder",
        pytest.param(
            "broken link", marks=pytest.mark.skipif(os.name == "nt", reason="links need privileges there")
        ),
    ],
)
def test_what_is_not_ours_is_neither_overwritten_nor_removed(obstacle, installer, environment, home):
    path = install(installer, environment, home).path
    path.unlink()
    if obstacle == "file":
        path.write_text("// My own extension for ctx-sidecar.\n")
    elif obstacle == "folder":
        path.mkdir()
    else:
        path.symlink_to(home / "nowhere")
    with pytest.raises(SidecarError, match=re.escape(str(path))) as refusal:
        installer.plan_install(environment, home)
    assert refusal.value.kind == "setupRefused"
    assert installer.plan_removal(environment, home) == []
    assert not installer.is_installed(environment)


def test_kernels_that_share_a_folder_have_a_copy_each(home):
    shared = Environment({"PI_CODING_AGENT_DIR": str(home / "agent")}, home)
    for_omp = install(omp.KERNEL.installer(), shared, home)
    assert not pi.KERNEL.installer().is_installed(shared)
    for_pi = install(pi.KERNEL.installer(), shared, home)
    assert for_omp.path.parent == for_pi.path.parent == home / "agent" / "extensions"
    assert omp.KERNEL.installer().plan_install(shared, home) == []
