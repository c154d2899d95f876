"""A user's home folder, with a stand-in for systemctl that runs a unit's own ExecStart."""

import os
import sys

_SYSTEMCTL = """
import os, pathlib, shlex, signal, subprocess, sys, time

verb, name = sys.argv[2], sys.argv[-1]
pid_file = pathlib.Path.home() / f"{name}.pid"
if verb == "enable" and not pid_file.exists():
    unit = (pathlib.Path.home() / ".config/systemd/user" / name).read_text()
    line = next(each for each in unit.splitlines() if each.startswith("ExecStart=")).partition("=")[2]
    command = [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(line)]
    bare = {key: os.environ[key] for key in ("HOME", "PYTHONPATH")}
    log = open(pathlib.Path.home() / "journal", "a")
    pid_file.write_text(str(subprocess.Popen(command, env=bare, cwd="/", stdout=log, stderr=log).pid))
elif verb == "disable" and pid_file.exists():
    os.kill(pid := int(pid_file.read_text()), signal.SIGTERM)
    command_line = pathlib.Path(f"/proc/{pid}/cmdline")
    try:
        while command_line.read_bytes():
            time.sleep(0.05)
    except OSError:
        pass
    pid_file.unlink()
sys.exit(verb == "is-active" and not pid_file.exists())
"""


def log_in(feedpost, directory):
    """Has the program run as that user, and returns the user's home folder."""
    (directory / "bin").mkdir(parents=True)
    (directory / "bin" / "systemctl").write_text(f"#!{sys.executable}{_SYSTEMCTL}")
    (directory / "bin" / "systemctl").chmod(0o700)
    path = f"{directory / 'bin'}{os.pathsep}{os.environ['PATH']}"
    feedpost.env |= {"HOME": str(directory), "XDG_CONFIG_HOME": str(directory / ".config"), "PATH": path}
    return directory
