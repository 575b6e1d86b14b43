"""Usage: get_headers.py PREFIX
Puts ONNX Runtime's headers from conda-forge into PREFIX/include. Its wheel on PyPI has none."""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

import rattler

# The oldest release that the provider works with, so that it can use nothing newer by mistake.
NAME, RELEASE = "onnxruntime-cpp", "1.24.* *cpu"


async def get_headers(prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], [f"{NAME} {RELEASE}"], virtual_packages=rattler.VirtualPackage.detect()
    )
    wanted = [record for record in records if record.name.normalized == NAME]
    with tempfile.TemporaryDirectory() as scratch:
        await rattler.install(
            wanted, Path(scratch, "env"), cache_dir=Path(scratch, "cache"), show_progress=False
        )
        shutil.copytree(Path(scratch, "env/include"), prefix / "include")


if __name__ == "__main__":
    asyncio.run(get_headers(Path(sys.argv[1])))
