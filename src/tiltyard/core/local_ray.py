"""A Ray that stays on this machine."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any
from unittest import mock

from tiltyard.core.errors import InputError, needing_extra
from tiltyard.core.scratch import ScratchFolder


def import_ray() -> Any:
    """Import Ray with its usage reports off, unless the environment already decides."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needing_extra("ray"):
        return import_module("ray")


@contextmanager
def local_ray(**arguments: Any) -> Iterator[None]:
    """Run Ray on loopback, with no dashboard, no usage reports and no probing of cloud metadata.

    Ray probes unless its home folder holds a cluster's configuration, so its processes get a
    temporary one.

    Args:
        **arguments: For `ray.init`, such as `num_cpus`.
    """
    ray = import_ray()
    if ray.is_initialized():
        raise InputError("Ray is running already. Use it, or call ray.shutdown() first")
    # Ray remembers the token of the last home folder, which this Ray's processes would not find.
    forget_token = ray._raylet.AuthenticationTokenLoader.instance().reset_cache
    forget_token()
    with closing(ScratchFolder()) as home:
        (home.path / "ray_bootstrap_config.yaml").write_text("{}\n")
        private = {
            "HOME": str(home.path),
            "USERPROFILE": str(home.path),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # Ray has read the last of them already, and would swap loopback for an outward address.
        constants = ray._private.ray_constants
        with (
            mock.patch.dict(os.environ, private),
            mock.patch.object(constants, "ENABLE_RAY_CLUSTER", False),
        ):
            ray.init(
                address="local", include_dashboard=False, _node_ip_address="127.0.0.1", **arguments
            )
        try:
            yield
        finally:
            ray.shutdown()
            forget_token()
