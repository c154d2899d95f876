import os
import subprocess
import sys
import zipfile

from tests.support.environment import ROOT


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    needed = [path for name in ("gateway", "mailstore") for path in (ROOT / name).rglob("*.*") if path.suffix != ".pyc"]
    assert [path for path in needed if not (tmp_path / "site" / path.relative_to(ROOT)).exists()] == []
    environment = os.environ | {"PYTHONPATH": os.environ["PYTHONPATH"].replace(os.pathsep + str(ROOT), "")}
    command = [sys.executable, "-m", "gateway", "--home", tmp_path / "home", "list", "--json"]
    assert subprocess.check_output(command, cwd=tmp_path / "site", env=environment).strip() == b"[]"
