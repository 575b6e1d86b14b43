"""The Python package alone, for a libtenon that is installed apart. The project's root builds a wheel with both."""

import subprocess
from pathlib import Path

from setuptools import Extension, setup


def header_folder() -> str:
    if Path("../../core/include").is_dir():
        return "../../core/include"
    return subprocess.check_output(["pkg-config", "--variable=includedir", "tenon"], text=True).strip()


native = Extension(
    "tenon._native",
    sources=sorted(map(str, Path("native").glob("*.c"))),
    depends=sorted(map(str, Path("native").glob("*.h"))),
    include_dirs=[header_folder()],
    extra_compile_args=["-fvisibility=hidden"],
    py_limited_api=True,
)
setup(ext_modules=[native], options={"bdist_wheel": {"py_limited_api": "cp310"}})
