"""Builds the backend with make, and packs it with its ini file."""

import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

NAME = "@NAME@"
PACKAGE = "tenon_backend_" + NAME.replace("-", "_")


class BuildBackend(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        if self.editable_mode:
            raise SystemExit(
                "A backend cannot be installed as editable. Use `pip install .` after each change."
            )
        subprocess.run(["make", f"{NAME}.so"], check=True)
        package = Path(self.build_lib, PACKAGE)
        (package / "tenon.d").mkdir(parents=True, exist_ok=True)
        (package / "__init__.py").touch()
        shutil.copy(f"{NAME}.so", package)
        # A library's bare name would be looked for in Tenon's own plugin folder.
        ini = re.sub(r"(?m)^(\s*library\s*=\s*)(?=[^/\s]+(\s|$))", r"\1../", Path(f"{NAME}.ini").read_text())
        (package / "tenon.d" / f"{NAME}.ini").write_text(ini)


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        """The library is for one platform, and uses nothing of Python's."""
        return "py3", "none", super().get_tag()[2]


SOURCES = [*Path().glob("*.ini"), *Path().glob("*.cl"), *Path().rglob("*.[ch]")]

setup(
    packages=[],
    ext_modules=[Extension(NAME, ["Makefile", *map(str, SOURCES)])],
    cmdclass={"build_ext": BuildBackend, "bdist_wheel": WheelForAnyPython},
    # Tenon reads the ini files in this package's folder tenon.d.
    entry_points={"tenon.backends": [f"{NAME} = {PACKAGE}"]},
)
