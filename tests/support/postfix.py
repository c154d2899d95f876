"""A throw-away Postfix on loopback, which looks nothing up and sends nothing out. It needs root."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.environment import eventually, free_port, is_listening, require

_MAIN = """
compatibility_level = 3.6
myhostname = mx.example.org
queue_directory = {run}/queue
data_directory = {run}/data
maillog_file_prefixes = {run}
maillog_file = {run}/log
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks =
mydestination =
alias_maps =
default_transport = error
relay_transport = error
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
"""
_SERVICES = {
    "cleanup unix n - n - 0": "cleanup",
    "qmgr unix n - n 300 1": "qmgr",
    "rewrite unix - - n - -": "trivial-rewrite",
    **{f"{name} unix - - n - 1": name for name in ("verify", "anvil", "scache")},
    "postlog unix-dgram n - n - 1": "postlogd",
    "retry unix - - n - -": "error",
    **{f"{name} unix - - n - 0": "bounce" for name in ("bounce", "defer", "trace")},
    **{f"{name} unix - - n - -": name for name in ("smtp", "lmtp", "error", "proxymap")},
}


@contextmanager
def postfix(settings):
    """Yields its port."""
    require("postfix")
    if os.getuid() and not os.environ.get("CI"):
        pytest.skip("Postfix needs root")
    as_root = ["sudo", "-n"] if os.getuid() else []
    run, port = Path(tempfile.mkdtemp(prefix="postfix.")), free_port()
    run.chmod(0o755)
    (run / "queue").mkdir()
    (run / "main.cf").write_text(_MAIN.format(run=run) + settings)
    services = {f"127.0.0.1:{port} inet n - n - -": "smtpd", **_SERVICES}
    (run / "master.cf").write_text("".join(f"{line} {program}\n" for line, program in services.items()))
    for name in ("main.cf", "master.cf"):  # it waits until they are a little old
        os.utime(run / name, (0, 0))
    subprocess.run([*as_root, "chown", "-R", "0", run], check=True)
    try:
        subprocess.run([*as_root, "postfix", "-c", run, "start"], check=True)
        eventually(lambda: is_listening(port))
        yield port
    finally:
        for command in (["postfix", "-c", run, "stop"], ["cat", run / "log"], ["rm", "-r", run]):
            subprocess.run([*as_root, *command])
