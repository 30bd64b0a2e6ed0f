"""Builds a real container image from this machine's own Python, with no registry."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from importlib.util import cache_from_source
from pathlib import Path

PACKAGES = ("numpy", "gymnasium", "msgspec", "cloudpickle", "typing_extensions")
PACKAGES += ("farama_notifications",)
PROGRAMS = ("sh", "bash", "sleep", "cat", "env", "mkdir", "dirname")
UNNEEDED = shutil.ignore_patterns("site-packages", "test", "tests", "config-*", "*.opt-?.pyc")
UNCOPIED = {"..", "tests", "testdata"}

# Like many, this runscript splits its arguments again.
RUNSCRIPT = '#!/bin/sh\nexport FROM_RUNSCRIPT=yes\nexec bash -c "$*"\n'


def copy_package(package, folder):
    """Copy an installed package with its bytecode, which Python could not cache in an image."""
    files = {Path(file) for file in package.files if UNCOPIED.isdisjoint(file.parts)}
    for file in files | {Path(cache_from_source(each)) for each in files if each.suffix == ".py"}:
        if (source := package.locate_file(file)).exists():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, folder / file)


def copy_packages(folder):
    """Install what a policy's Python needs, and no more."""
    for name in PACKAGES:
        copy_package(distribution(name), folder)


def build_folder(root):
    python, stdlib = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    shutil.copytree(stdlib, root / "usr/lib" / stdlib.name, ignore=UNNEEDED)
    for folder in (
        "bin",
        "lib64",
        "usr/bin",
        "etc",
        "dev",
        "proc",
        "tmp",
        "var/tmp",
        ".singularity.d",
    ):
        (root / folder).mkdir(parents=True)
    shutil.copy(python, root / "usr/bin/python3")
    programs = [shutil.copy(shutil.which(name), root / "bin") for name in PROGRAMS]
    copy_packages(root / "usr/lib" / stdlib.name)
    binaries = [python, *programs, *root.rglob("*.so")]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    for library in set(re.findall(r"(/\S+) \(0x", linked)):
        if not library.startswith(str(root)):
            shutil.copy(library, root / ("lib64" if "ld-linux" in library else "usr/lib"))
        if library.endswith("/libc.so.6"):  # Granted packages, such as PyTorch, link to these too.
            for name in ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"):
                shutil.copy(Path(library).with_name(name), root / "usr/lib")
    shutil.copytree("/usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
    (root / "lib").symlink_to("lib64")
    (root / "etc/passwd").touch()
    (root / "etc/group").touch()
    (root / ".singularity.d/runscript").write_text(RUNSCRIPT)
    (root / ".singularity.d/runscript").chmod(0o755)


def build_image(folder):
    """Return a .sif with Python, NumPy, Gymnasium and msgspec, and without Tiltyard."""
    build_folder(folder / "root")
    command = ["apptainer", "--silent", "build", "--mksquashfs-args", "-noD -noF"]
    subprocess.run([*command, folder / "image.sif", folder / "root"], check=True)
    return folder / "image.sif"
