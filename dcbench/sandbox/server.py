"""The fork server: loads libraries once, then forks a supervisor for each connection that it is handed."""

import gc
import os
import signal
import socket
import sys

from . import libraries, scratch, supervisor
from .wire import Plan


def main() -> None:
    plan = Plan.from_argument(sys.argv[1])
    control = socket.socket(fileno=int(sys.argv[2]))
    # Whatever the sweep's process blocks, ignores or masks is inherited.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    os.umask(0o077)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if supervisor.FORKS_WARM:
        libraries.preload(plan)
    gc.freeze()  # A collection in a fork would otherwise copy every page.
    parent = sys.argv[3]
    while True:
        token, handles, _, _ = socket.recv_fds(control, scratch.NAME_LENGTH, 1)
        if not handles:
            return
        if os.fork() == 0:
            try:
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.signal(signal.SIGTERM, lambda *_: sys.exit())
                os.set_inheritable(handles[0], False)
                scratch.remove_abandoned(parent)
                connection = socket.socket(fileno=handles[0])
                supervisor.supervise(connection, plan, os.path.join(parent, token.decode()))
            finally:
                os._exit(0)
        os.close(handles[0])
