"""Usage: other_python.py VERSION PREFIX
Installs that Python from conda-forge."""

import asyncio
import sys
import tempfile

import rattler


async def install(version, prefix):
    records = await rattler.solve(
        ["conda-forge"], [f"python {version}.*", "pip"], virtual_packages=rattler.VirtualPackage.detect()
    )
    with tempfile.TemporaryDirectory() as cache:
        await rattler.install(records, prefix, cache_dir=cache, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
