"""A throw-away Cyrus on loopback. Its package conflicts with Dovecot's, so `.ci/run` unpacks it into `.cyrus`."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.environment import ROOT, eventually, is_listening, require, unprivileged
from tests.support.imap import Login

_UNPACKED = Path(os.environ.get("CYRUS_ROOT") or ROOT / ".cyrus")
_PROGRAMS = _UNPACKED / "usr/lib/cyrus/bin"
_SETTINGS = """
configdirectory: {run}/conf
proc_path: {run}/conf/proc
mboxname_lockpath: {run}/conf/lock
defaultpartition: default
partition-default: {spool}
sievedir: {run}/sieve
idlesocket: {run}/idle
imapidlepoll: 1
altnamespace: yes
unixhierarchysep: yes
allowplaintext: yes
autocreate_quota: 0
failedloginpause: 0
cyrus_user: {user}
servername: localhost
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: {run}/sasldb
sasl_mech_list: PLAIN LOGIN
tls_server_cert: {certificate}
tls_server_key: {key}
tls_session_timeout: 0
"""
_SERVICES = """
START {{
 recover cmd="{programs}/ctl_cyrusdb -C {run}/imapd.conf -r"
}}
SERVICES {{
 imap cmd="{programs}/imapd -C {run}/imapd.conf" listen="127.0.0.1:{port}" proto="tcp4" prefork=0
}}
"""


@contextmanager
def state():
    """A folder that outlasts a restart. Its path is short, as a socket's must be."""
    require(str(_PROGRAMS / "master"))
    run = Path(tempfile.mkdtemp(prefix="cyrus."))
    yield run
    shutil.rmtree(run, ignore_errors=True)


@contextmanager
def cyrus(run, spool, port, authority):
    identity, login, machine = unprivileged(), Login(port, "reader", "secret"), sysconfig.get_config_var("MULTIARCH")
    libraries = (f"usr/lib/{machine}", f"lib/{machine}", "usr/lib/cyrus", "usr/lib")
    variables = os.environ | {
        "LD_LIBRARY_PATH": ":".join(str(_UNPACKED / each) for each in libraries),
        "CYRUS_USER": identity.user,
    }
    for folder in (spool, run / "sieve", *(run / "conf" / each for each in ("db", "socket", "proc", "lock"))):
        folder.mkdir(parents=True, exist_ok=True)
    (run / "imapd.conf").write_text(
        _SETTINGS.format(run=run, spool=spool, user=identity.user, certificate=authority.certificate, key=authority.key)
    )
    (run / "cyrus.conf").write_text(_SERVICES.format(run=run, programs=_PROGRAMS, port=port))
    adding = [
        shutil.which("saslpasswd2") or _UNPACKED / "usr/sbin/saslpasswd2",
        "-p",
        "-c",
        "-f",
        run / "sasldb",
        "-u",
        "localhost",
        login.user,
    ]
    subprocess.run(adding, input=login.password.encode(), env=variables, check=True)
    command = [_PROGRAMS / "master", "-C", run / "imapd.conf", "-M", run / "cyrus.conf", "-p", run / "pid", "-D"]
    process = subprocess.Popen(
        [*identity.launcher, *command], env=variables, start_new_session=True, stderr=subprocess.DEVNULL
    )
    try:
        eventually(lambda: is_listening(port) or process.poll() is not None)
        assert process.poll() is None, "Cyrus did not start"
        yield login
    finally:
        os.killpg(process.pid, 9)
        process.wait()
        eventually(lambda: not is_listening(port))
