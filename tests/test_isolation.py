import socket
import subprocess
import sys

import pytest


def test_names_are_not_looked_up():
    with pytest.raises(socket.gaierror, match="loopback names only"):
        socket.getaddrinfo("feeds.invalid", 80)


def test_child_processes_are_guarded_too():
    # The event alone is raised, so nothing could be sent even if the guard were missing.
    probe = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))"
    assert "loopback only" in subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stderr
