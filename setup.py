"""The wheel: the Python package, with an install of Tenon inside it as tenon/_installed."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import SetupError

# What each of Debian's packages brings.
PROGRAMS = {"make": "make", "gcc": os.environ.get("CC", "cc").split()[0]}
HEADERS = {
    "libc6-dev": "stdlib.h",
    "libinih-dev": "ini.h",
    "libjansson-dev": "jansson.h",
    "libmd-dev": "sha2.h",
    "libopenblas-dev": "openblas_config.h",
    "liblapacke-dev": "lapacke.h",
    "python3-dev": sysconfig.get_path("include") + "/Python.h",
}
PACKAGE = Path("tools/python/tenon")


def has_header(header: str) -> bool:
    flags = os.environ.get("CPPFLAGS", "").split()
    command = [PROGRAMS["gcc"], *flags, "-E", "-include", header, "-x", "c", os.devnull]
    return subprocess.run(command, capture_output=True).returncode == 0


def require_packages() -> None:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise SetupError("Tenon does not run on a free-threaded Python; use an ordinary build")
    missing = [package for package, program in PROGRAMS.items() if not shutil.which(program)]
    missing = missing or [package for package, header in HEADERS.items() if not has_header(header)]
    if missing:
        raise SetupError(
            f"Tenon's build lacks system packages. On Debian or Ubuntu: sudo apt-get install {' '.join(missing)}"
        )


def make_install(prefix: Path) -> None:
    if "ONNXRUNTIME" not in os.environ and not Path("build/onnxruntime/include").exists():
        subprocess.run([sys.executable, "tools/onnxruntime/get_headers.py", "build/onnxruntime"], check=True)
    # Without its parent's variables, a make that was started under another still uses every core.
    environment = {
        name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL")
    }
    settings = [
        f"DESTDIR={prefix.parent}",
        f"PREFIX=/{prefix.name}",
        f"PYTHON={sys.executable}",
        "STAGE=build/wheel/stage",
    ]
    subprocess.run(["make", *settings, "install-for-wheel"], env=environment, check=True)


def trim_install(prefix: Path) -> None:
    """A wheel has no symbolic links, so libtenon gets the name that programs ask for, and nothing can link it."""
    soname = prefix / "lib/libtenon.so.1"
    soname.resolve().replace(soname)
    (prefix / "lib/libtenon.so").unlink()
    for folder in "lib/pkgconfig", "lib/cmake", "share/man":
        shutil.rmtree(prefix / folder)
    subprocess.run(["strip", "--strip-unneeded", prefix / "bin/tenon", *prefix.rglob("*.so*")], check=True)


class BuildWithMake(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        require_packages()
        target = PACKAGE if self.inplace else Path(self.build_lib, "tenon")
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(scratch, "_installed")
            make_install(prefix)
            trim_install(prefix)
            shutil.rmtree(target / prefix.name, ignore_errors=True)
            shutil.copytree(prefix, target / prefix.name)
        if not self.inplace:
            for made in "_native.abi3.so", "_operators.pyi", "torch/_operators.pyi":
                shutil.copy(PACKAGE / made, target / made)


setup(
    version=re.findall(r'#define TN_VERSION "(.*)"', Path("core/include/tenon/tenon.h").read_text())[0],
    ext_modules=[Extension("tenon._native", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"build": {"build_base": "build/wheel"}, "bdist_wheel": {"py_limited_api": "cp310"}},
)
