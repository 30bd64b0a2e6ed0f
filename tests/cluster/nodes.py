"""Real Ray nodes on loopback. Run whatever uses them in a network that has nothing else."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# With clusters turned off, Ray keeps to loopback but lets no node join. So a node turns them on.
JOIN = """
import ray._private.ray_constants as constants, ray._private.services as services
constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_, **__: "127.0.0.1"
"""
START = "from ray.scripts.scripts import main; main()"
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "disabled",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "3",
}


class Cluster:
    def __init__(self, stack, hidden):
        self._stack, self._hidden, self._count = stack, hidden, 0
        self._home = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        Path(self._home, "ray_bootstrap_config.yaml").write_text("{}\n")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"

    def add(self, name, **variables):
        """Start a node with one CPU. The first is the head."""
        ports = 20000 + 200 * self._count
        command = [sys.executable, "-c", JOIN * bool(self._count) + START, "start", "--block"]
        command += ["--node-ip-address=127.0.0.1", f"--node-name={name}", "--num-cpus=1"]
        command += [f"--min-worker-port={ports}", f"--max-worker-port={ports + 99}"]
        command += ["--disable-usage-stats", "--object-store-memory=100000000"]
        command += [f"--dashboard-agent-listen-port={ports + 100}"]
        head = ["--head", f"--port={self._port}", "--include-dashboard=false"]
        head += [f"--temp-dir={self._home}"]
        command += [f"--address={self.address}"] if self._count else head
        blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", self._hidden, "env"]
        blind += [f"{key}={value}" for key, value in variables.items()]
        environment = os.environ | SETTINGS | {"HOME": self._home, "TMPDIR": self._home}
        log = Path(self._home, f"{name}.log")
        with log.open("w") as out:
            node = subprocess.Popen(
                [*blind, *command], env=environment, stdout=out, stderr=out, start_new_session=True
            )
        self._stack.callback(kill, node)
        self._count += 1
        while "--block" not in (printed := log.read_text()):
            assert node.poll() is None, printed
            time.sleep(0.1)
        return node


def kill(node):
    with suppress(ProcessLookupError):
        os.killpg(node.pid, signal.SIGKILL)
    node.wait()


@contextmanager
def cluster(hidden):
    """Give a cluster with no nodes yet. They will not see the folder `hidden`."""
    with ExitStack() as stack:
        yield Cluster(stack, hidden)
