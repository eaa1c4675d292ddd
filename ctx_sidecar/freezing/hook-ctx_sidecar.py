"""Commands, methods and kernels are imported by name, and data is read beside the code."""

from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = collect_submodules("ctx_sidecar", lambda name: ".freezing" not in name)
datas = collect_data_files("ctx_sidecar")
if find_spec("ctok"):  # not on Python 3.11
    hiddenimports += collect_submodules("ctok")
    datas += collect_data_files("ctok", include_py_files=True)  # their stamp names its version
