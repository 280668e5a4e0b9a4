"""Installs packages from conda-forge into a folder, on a machine without conda: conda_forge.py FOLDER PACKAGE..."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, *packages: str) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
