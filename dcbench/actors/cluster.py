"""Starting a Ray that talks to nothing but this machine, or joining the user's."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dcbench.errors import InputError

# Ray reads these when it is imported, and its processes inherit them.
_ALWAYS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run` it would upload the working folder, keys and all
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps it on loopback, on Linux too
    "RAY_task_events_report_interval_ms": "0",  # nobody reads them, and they cost CPU on every message
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",  # see _without_agents
    # A raylet often knocks before its own object store listens, and would then wait a whole second.
    "RAY_raylet_client_connect_timeout_milliseconds": "10",
    "RAY_raylet_client_num_connect_attempts": "1000",
}
_AGENT_PORTS = (
    "metrics_agent_port",
    "metrics_export_port",
    "dashboard_agent_listen_port",
    "runtime_env_agent_port",
)
_IDLE_AGENT = """sh -c 'trap "" INT; exec cat'"""  # like a real one, it ends when the raylet closes its input
_OBJECT_STORE_BYTES = 1 << 30
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(address: str | None, cpus: int) -> Iterator[None]:
    """`cpus` sizes an embedded Ray. A Ray that the calling program already started is used as it is."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    with patch.dict(os.environ, _ALWAYS | ({} if address else _EMBEDDED)):
        import ray

        try:
            with _own_sigterm_handler():
                _join(address) if address else _start(cpus)
            yield
        finally:
            if not address:
                _kill_embedded()
            ray.shutdown()


def _start(cpus: int) -> None:
    import ray
    from ray._private import ray_constants, services, utils
    from ray._private.node import Node

    with ExitStack() as patches:
        # In case the calling program imported Ray before the variable above was set.
        patches.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # The dashboard's process asks cloud metadata addresses where it is, even with the dashboard off.
        patches.enter_context(patch.object(Node, "start_api_server"))
        patches.enter_context(patch.object(Node, "start_monitor"))  # the autoscaler: nothing to scale here
        patches.enter_context(patch.object(Node, "start_log_monitor"))
        # It imports a web server, only to choose a flag for an agent that we do not start.
        patches.enter_context(patch.object(utils, "get_dashboard_dependency_error", ImportError))
        patches.enter_context(
            patch.object(services, "start_ray_process", _without_agents(services.start_ray_process))
        )
        if sys.platform == "linux":  # where they still die with the driver
            # A signal to the whole process group must leave the workers time to save their calls.
            detached = partial(services.ConsolePopen, start_new_session=True)
            patches.enter_context(patch.object(services, "ConsolePopen", detached))
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=0,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            **_QUIET,
        )


def _without_agents(start_process: Callable[..., Any]) -> Callable[..., Any]:
    """A raylet starts agents for metrics and runtime environments. We use neither; each takes as long to
    start as a worker, and one outlives a killed driver by a minute."""
    from ray._raylet import persist_port  # type: ignore[attr-defined]

    def start(command: list[str], *arguments: Any, **options: Any) -> Any:
        if Path(command[0]).name == "raylet":
            flags = dict(word.partition("=")[::2] for word in command)
            for port in _AGENT_PORTS:
                persist_port(flags["--session_dir"], flags["--node_id"], port, -1)  # -1: not in use
            command = [
                *command,
                *(f"--{name}_agent_command={_IDLE_AGENT}" for name in ("dashboard", "runtime_env")),
            ]
        return start_process(command, *arguments, **options)

    return start


def _join(address: str) -> None:
    import ray

    # The nodes need the same Python and dependencies, but no copy of dcbench.
    package = str(Path(__file__).parents[1])
    try:
        ray.init(address=address, runtime_env={"py_modules": [package]}, **_QUIET)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"cannot join Ray at {address}: {error}") from error


def _kill_embedded() -> None:
    """Nothing in it needs saving, and a graceful stop takes over a second."""
    from ray._private import worker

    if node := worker._global_node:
        worker.disconnect()
        node.kill_all_processes(check_alive=False, allow_graceful=False)


@contextmanager
def _own_sigterm_handler() -> Iterator[None]:
    """Ray installs one that exits at once, which would lose the calls in flight."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
