"""A throw-away Dovecot on loopback. Versions 2.3 and 2.4 do not read each other's settings."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.support.environment import eventually, free_port, is_listening, require, unprivileged
from tests.support.imap import Login

_SANDBOX = """
base_dir = {run}/base
state_dir = {run}/state
log_path = {run}/log
listen = 127.0.0.1
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_COMMON = """
protocols = imap
ssl = no
mail_max_userip_connections = 100
auth_mechanisms = plain login
"""
_USUAL = {
    "2.3": """
mail_plugins = quota
disable_plaintext_auth = no
mail_location = maildir:{maildir}
passdb {{
  driver = passwd-file
  args = {place}/users
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={place}/home
}}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_plugins = quota
auth_allow_cleartext = yes
mail_driver = maildir
mail_path = {maildir}
mail_home = {place}/home
mail_uid = {uid}
mail_gid = {gid}
passdb passwd-file {{
  passwd_file_path = {place}/users
}}
""",
}
_TLS = {
    "2.3": "ssl = yes\nssl_cert = <{certificate}\nssl_key = <{key}\n",
    "2.4": "ssl = yes\nssl_server_cert_file = {certificate}\nssl_server_key_file = {key}\n",
}
_QUOTA = {
    "2.3": "plugin {{\n quota = maildir\n quota_rule = *:storage={size}\n quota_grace = 0\n}}\n",
    "2.4": "quota user {{\n storage_size = {size}\n storage_grace = 0\n}}\n",
}
# 2.3 takes the password as a token. 2.4 always asks an authority.
_TOKENS = {
    "2.3": "",
    "2.4": "oauth2 {{\n introspection_mode = get\n introspection_url = {url}\n username_attribute = user\n}}\n",
}


@cache
def version():
    require("dovecot")
    return subprocess.run(["dovecot", "--version"], capture_output=True, text=True, check=True).stdout[:3]


def tls_settings(authority):
    return _TLS[version()].format(certificate=authority.certificate, key=authority.key)


def nested_folder_settings(maildir):
    """Folders are directories within each other, so a name may hold a dot."""
    return {"2.3": f"mail_location = maildir:{maildir}:LAYOUT=fs\n", "2.4": "mailbox_list_layout = fs\n"}[version()]


def token_settings(site):
    """The one good token is "secret"."""
    site.put("/tokens/secret", '{"user": "reader"}', content_type="application/json")
    return "auth_mechanisms = plain xoauth2\n" + _TOKENS[version()].format(url=f"{site.origin}/tokens/")


def lmtp_settings(port):
    listener = f"inet_listener lmtp {{\n port = {port}\n }}"
    user = {"2.3": "%Ln", "2.4": "%{user | username | lower}"}[version()]
    return f"protocols = imap lmtp\npostmaster_address = postmaster@example.org\nauth_username_format = {user}\nservice lmtp {{\n {listener}\n}}\n"


def quota_settings(size):
    return _QUOTA[version()].format(size=size)


@contextmanager
def running(config, port, tls_port):
    """Yields its process id."""
    require("dovecot")
    identity = unprivileged()
    run = Path(tempfile.mkdtemp(prefix="dovecot."))  # socket paths must be short
    (run / "conf").write_text(config + _SANDBOX.format(run=run, port=port, tls_port=tls_port, **identity._asdict()))
    process = subprocess.Popen([*identity.launcher, "dovecot", "-F", "-c", run / "conf"])
    try:
        eventually(lambda: is_listening(port) or process.poll() is not None)
        assert process.poll() is None, "Dovecot did not start"
        yield process.pid
    finally:
        process.terminate()
        process.wait()
        shutil.rmtree(run, ignore_errors=True)


@contextmanager
def dovecot(maildir, extra="", port=None, tls_port=0, others=()):
    """With `others`, who have the same password, each user has a Maildir of that name beside `maildir`."""
    for name in ("cur", "new", "tmp"):
        (maildir / name).mkdir(parents=True, exist_ok=True)
    login = Login(port or free_port(), "reader", "secret")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as place:
        Path(place, "users").write_text(
            "".join(f"{name}:{{PLAIN}}{login.password}\n" for name in (login.user, *others))
        )
        config = _USUAL[version()].format(
            place=place, maildir=maildir.parent / "%{user}" if others else maildir, **unprivileged()._asdict()
        )
        with running(config + _COMMON + extra, login.port, tls_port) as login.pid:
            yield login
