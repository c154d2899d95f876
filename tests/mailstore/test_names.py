import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstore import mutf7
from mailstore.maildir import names


def test_modified_utf7():
    assert mutf7.encode("~peter/mail/台北/日本語") == "~peter/mail/&U,BTFw-/&ZeVnLIqe-"  # RFC 3501, 5.1.3


@pytest.mark.parametrize("name", ["&Jjo!", "&U,BTFw-&ZeVnLIqe-", "&AC4-", "é", "&2AA-"])
def test_invalid_spellings_are_refused(name):
    with pytest.raises(ValueError):
        mutf7.decode(name)


@given(st.lists(st.text(st.sampled_from("./\\&é😀a \0"), max_size=5), min_size=1, max_size=3).map(tuple))
def test_a_folder_is_one_directory_and_reads_back(folder):
    try:
        directory = names.directory_name(folder)
    except names.BadFolderName:
        assert not all(folder) or set("".join(folder)) & {"/", "\0"}
    else:
        assert "/" not in directory and ".." not in directory and directory != "."
        assert names.folder_from_disk(directory[1:].split(".")) == folder
