"""How each backend is told to confine a command."""

import importlib.util
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tiltyard.sandbox.interpreter import describe_python, python_program
from tiltyard.sandbox.settings import Backend, Confinement, Mount, Sandbox

_HOME = "/scratch"
_SITE = Path(__file__).with_name("site")
# Otherwise the order of a set, the time of day or the spelling of a number would vary.
_SAME_EVERYWHERE = {"PYTHONHASHSEED": "0", "TZ": "UTC", "USER": "player", "LOGNAME": "player"}
_SAME_EVERYWHERE |= {"LANG": "C.UTF-8" if sys.platform == "linux" else "C"}
_SYSTEM_PROGRAMS = "/usr/local/bin:/usr/bin:/bin"
_LANDLOCK_READABLE = ("/dev/urandom", "/dev/zero", "/proc/cpuinfo", "/proc/meminfo")
_CERTIFICATES = ("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust")
_NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", *_CERTIFICATES)
# Root may write to these with no capability, and so take over the machine.
_KERNEL_CONTROLS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
_HARDWARE = ("/sys/devices", "/sys/bus", "/sys/class", "/sys/module")


class Launch(NamedTuple):
    """The arguments and environment for `subprocess`.

    Attributes:
        own_processes: How many processes the backend itself may need.
        has_keeper: The first process, on SIGTERM, ends all others and then itself.
        in_memory: The file systems that the backend makes inside, for scratch space.
    """

    arguments: list[str]
    environment: dict[str, str]
    own_processes: int
    has_keeper: bool = False
    in_memory: tuple[str, ...] = ()


def launch(sandbox: Sandbox, command: list[str], confinement: Confinement, scratch: Path) -> Launch:
    """Return how to run a command in a sandbox. `scratch` is an empty folder."""
    if confinement.cores:
        python = python_program(sandbox)
        fence = Path(__file__).with_name("fence.py").read_text(encoding="utf-8")
        command = [python, "-I", "-S", "-c", fence, ",".join(map(str, confinement.cores)), *command]
    return _LAUNCHERS[sandbox.backend](sandbox, command, confinement, scratch)


def gpu_devices() -> list[Path]:
    """Return the device files of this machine's NVIDIA and AMD GPUs."""
    return [path for pattern in ("nvidia*", "kfd", "dri") for path in Path("/dev").glob(pattern)]


def find_apptainer() -> str | None:
    """Return Apptainer's program, under either of its names."""
    return shutil.which("apptainer") or shutil.which("singularity")


def _unconfined(sandbox: Sandbox, command: list[str], confinement: Confinement, _: Path) -> Launch:
    variables = {"PYTHONUTF8": "1", **_variables(sandbox, confinement)}
    inherited = {name: each for name, each in os.environ.items() if not name.startswith("LC_")}
    return Launch(command, inherited | variables, 0)


def _bubblewrap(sandbox: Sandbox, command: list[str], confinement: Confinement, _: Path) -> Launch:
    arguments = [shutil.which("bwrap") or "bwrap"]
    arguments += ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    arguments += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    arguments += ["--share-net"] * sandbox.grants.network
    for folder in (in_memory := (_HOME, "/tmp", "/dev/shm")):
        arguments += ["--size", str(confinement.budget.scratch_bytes), "--tmpfs", folder]
    for mount in _host_mounts(sandbox, confinement):
        arguments += ["--bind" if mount.writable_bytes else "--ro-bind", *[str(mount.path)] * 2]
    if sandbox.grants.gpus:
        arguments += ["--ro-bind", "/sys", "/sys"]
        for device in map(str, gpu_devices()):
            arguments += ["--dev-bind", device, device]
    for folder in ("/proc", "/dev", "/"):
        arguments += ["--remount-ro", folder]
    arguments += ["--chdir", str(confinement.workdir)]
    # The confined process can read bubblewrap's own environment, so that must hold no secrets.
    environment = _host_environment(sandbox, confinement, _HOME)
    return Launch([*arguments, "--", *command], environment, 2, False, in_memory)


def _landlock(
    sandbox: Sandbox, command: list[str], confinement: Confinement, scratch: Path
) -> Launch:
    mounts = [*_host_mounts(sandbox, confinement), Mount(_SITE)]
    writable = [str(mount.path) for mount in mounts if mount.writable_bytes]
    rules = {
        "fs_readable": [*(str(mount.path) for mount in mounts), *_LANDLOCK_READABLE],
        "fs_writable": [*writable, str(scratch), "/dev/null"],
        "cwd": str(confinement.workdir),
        "net_allow": ["*:*"] * sandbox.grants.network,
        "gpu_devices": [] if sandbox.grants.gpus else None,
        # A backstop. The watcher acts at the limit itself, and can name the cause.
        "max_processes": 2 * confinement.budget.processes + 8,
    }
    sandlock = importlib.util.find_spec("sandlock")
    library = str(Path(sandlock.origin).parents[1]) if sandlock and sandlock.origin else ""
    # sandlock does not tell which signal ended its child, but a shell in between does.
    reporting = ["/bin/sh", "-c", '"$@"; exit $?', "sh", *command]
    arguments = _with_keeper(reporting, library=library, rules=rules)
    environment = _host_environment(sandbox, confinement, str(scratch))
    search_path = filter(None, (str(_SITE), environment.get("PYTHONPATH")))
    environment |= {"PYTHONPATH": ":".join(search_path), "TILTYARD_SHARED_MEMORY": str(scratch)}
    return Launch(arguments, environment, 2, True)


def _apptainer(
    sandbox: Sandbox, command: list[str], confinement: Confinement, scratch: Path
) -> Launch:
    # Runscripts often split their arguments again, so the command reaches them as one word.
    start = scratch / "home/.start"
    start.parent.mkdir()
    folder = shlex.quote(str(confinement.workdir))
    start.write_text(f"#!/bin/sh\ncd {folder} && exec {shlex.join(command)}\n", encoding="utf-8")
    start.chmod(0o755)
    arguments = [find_apptainer() or "apptainer", "--silent", "run"]
    arguments += ["--containall", "--cleanenv", "--no-privs", "--no-eval"]
    arguments += ["--no-mount", "bind-paths,hostfs,cwd,sys", "--pwd", _HOME]
    arguments += ["--workdir", str(scratch), "--home", f"{start.parent}:{_HOME}"]
    if not sandbox.grants.network:
        arguments += ["--net", "--network", "none"]
    if sandbox.grants.gpus:
        arguments.append("--rocm" if Path("/dev/kfd").exists() else "--nv")
    mounts = [*confinement.mounts, *(Mount(Path(path)) for path in sandbox.grants.read)]
    system = [*_HARDWARE, *_KERNEL_CONTROLS * (os.geteuid() == 0)]
    mounts += map(Mount, filter(Path.exists, map(Path, system)))
    for mount in mounts:
        fields = ["type=bind", f"src={mount.path}", f"dst={mount.alias or mount.path}"]
        fields += ["ro"] * (not mount.writable_bytes)
        arguments += ["--mount", ",".join('"' + each.replace('"', '""') + '"' for each in fields)]
    variables = _variables(sandbox, confinement)
    environment = {f"APPTAINERENV_{name}": value for name, value in variables.items()}
    environment |= {"PATH": f"{Path(arguments[0]).parent}:{_SYSTEM_PROGRAMS}:/usr/sbin:/sbin"}
    arguments = _with_keeper([*arguments, str(sandbox.image), f"{_HOME}/.start"])
    return Launch(arguments, environment, 6, True, ("/dev", "/dev/shm"))


def _with_keeper(command: list[str], **more: object) -> list[str]:
    request = json.dumps({"command": command, "judge": os.getpid(), **more})
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")), request]


def _host_mounts(sandbox: Sandbox, confinement: Confinement) -> list[Mount]:
    grants = sandbox.grants
    network = filter(Path.exists, map(Path, _NETWORK_FILES * grants.network))
    readable = [*describe_python(grants.python).readable, *map(Path, grants.read), *network]
    return [*map(Mount, readable), *confinement.mounts]


def _host_environment(sandbox: Sandbox, confinement: Confinement, home: str) -> dict[str, str]:
    programs = Path(describe_python(sandbox.grants.python).executable).parent
    basics = {"HOME": home, "TMPDIR": home, "PATH": f"{programs}:{_SYSTEM_PROGRAMS}"}
    return {**basics, **_variables(sandbox, confinement)}


def _variables(sandbox: Sandbox, confinement: Confinement) -> dict[str, str]:
    # A grant may change the number of threads, but not where a script's requirements are found.
    path = {name: each for name, each in confinement.variables.items() if name == "PYTHONPATH"}
    return {**_SAME_EVERYWHERE, **confinement.variables, **sandbox.variables, **path}


_LAUNCHERS: dict[Backend, Callable[[Sandbox, list[str], Confinement, Path], Launch]] = {
    "bubblewrap": _bubblewrap,
    "landlock": _landlock,
    "apptainer": _apptainer,
    "none": _unconfined,
}
