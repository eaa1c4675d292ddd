"""Holds every kernel's package to one shape, in which the same job has the same file name."""

from importlib import import_module
from pathlib import Path

import pytest

import ctx_sidecar
from ctx_sidecar.kernels import all_kernels

KERNELS = Path(ctx_sidecar.__file__).parent / "kernels"
JOBS = {"discovery", "rows", "entries", "transcript", "request", "attribution", "remedies"}

each_kernel = pytest.mark.parametrize("kernel", list(all_kernels()), ids=lambda kernel: kernel.name)


@each_kernel
def test_each_job_has_its_file_in_the_kernels_package_or_its_familys(kernel):
    home = Path(import_module(type(kernel).__module__).__file__)
    assert home.name == "__init__.py"
    folders = [folder for folder in home.parents if KERNELS in folder.parents]
    assert {path.stem for folder in folders for path in folder.glob("*.py")} >= JOBS


@each_kernel
def test_an_installer_is_in_installer_py(kernel):
    installer = kernel.installer()
    assert installer is None or type(installer).__module__.endswith(".installer")


@each_kernel
def test_remedies_are_the_kernels_own(kernel):
    assert kernel.remedies() is import_module(f"{type(kernel).__module__}.remedies").REMEDIES
