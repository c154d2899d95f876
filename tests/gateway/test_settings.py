import re
import tomllib

import pytest

from docs import write_settings
from gateway.common.errors import UserError
from gateway.config import settings
from tests.support.environment import ROOT


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return settings.load(tmp_path / "config.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(load, encoding):
    assert load('# café\r\n\r\n[Fetch]\r\nEvery = " 2 Hours"\r\n', encoding).fetch.every == 7200


def test_a_variable_overrides_one_key(load, monkeypatch):
    monkeypatch.setenv("FEEDPOST_IMAP__PORT", "1143")
    imap = load('[imap]\nport = 1\nhost = "::1"').imap
    assert (imap.host, imap.port) == ("::1", 1143)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[fetch]\nevry = "1h"', "'fetch.evry'. Did you mean fetch.every?"),
        ('every = "1h"', "Did you mean fetch.every?"),
        ("[imapp]", "Did you mean imap?"),
        ('[fetch]\nevery = "1m"', "fetch.every: '1m' is too often"),
        ("[fetch]\nevery = 30", "like 30m"),
        ("[smtp]\nport = 99999", "smtp.port"),
        ('[fetch]\nproxy = "ftp://me:hush@x"', "fetch.proxy"),
        ("[fetch]\nevery = 1h", "line 2"),
    ],
)
def test_errors_name_the_key(load, text, words):
    with pytest.raises(UserError, match=re.escape(words)) as error:
        load(text)
    assert "hush" not in str(error.value)


@pytest.mark.parametrize("variable", ["FEEDPOST_FETCH__EVRY", "FEEDPOST_FTCH__EVERY", "FEEDPOST_SMTP__PORT"])
def test_errors_name_the_variable(load, monkeypatch, variable):
    monkeypatch.setenv(variable, "x")
    with pytest.raises(UserError, match=variable):
        load("")


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda path: path.name)
def test_the_examples_load(path):
    assert tomllib.loads(path.read_text(encoding="utf-8")) and settings.load(path)


def test_the_manual_is_current():
    """If not, run: python docs/write_settings.py"""
    assert write_settings.page() == write_settings.PAGE.read_text(encoding="utf-8")
    assert "| None |" not in write_settings.table() and write_settings.table() in write_settings.page()
    preferences = (ROOT / "docs" / "reading.md").read_text(encoding="utf-8")
    assert [key for key in settings.sections()["items"].model_fields if f"`{key}`" not in preferences] == []
