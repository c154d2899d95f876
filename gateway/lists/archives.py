"""Takes the subscription lists out of a zip file, as readers and Google Takeout export them."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from gateway.common.errors import UserError

MAGIC = b"PK\x03\x04"
_SUFFIXES = (".opml", ".xml", ".csv")
_MAX_FILES = 1000


def candidates(data: bytes, max_bytes: int) -> Iterator[bytes]:
    """Yields the files that may be lists: those named .opml, .xml or .csv, or else the only file."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # macOS adds a hidden twin of each file.
            files = [
                each
                for each in archive.infolist()
                if not (each.is_dir() or PurePosixPath(each.filename).name[:1] == ".")
            ]
            named = [each for each in files if each.filename.lower().endswith(_SUFFIXES)]
            wanted = named or (files if len(files) == 1 else [])
            if len(wanted) > _MAX_FILES or sum(each.file_size for each in wanted) > max_bytes:
                raise UserError("the zip file holds too much. Unpack it, and import the list by itself.")
            for each in wanted:
                if each.flag_bits & 1 or each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise UserError("the zip file has a password or an unusual compression. Unpack it first.")
                with archive.open(each) as file:
                    yield file.read(each.file_size)  # with a size, it never inflates more than that
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError):
        raise UserError("the zip file is damaged or cut off. Download it again.") from None
