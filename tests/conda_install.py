"""Usage: conda_install.py PREFIX SPEC...
Installs packages from conda-forge, such as 'python 3.10.*'."""

import asyncio
import sys
import tempfile

import rattler


async def install(prefix, *specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    with tempfile.TemporaryDirectory() as cache:
        await rattler.install(records, prefix, cache_dir=cache, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
