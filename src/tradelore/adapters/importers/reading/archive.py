"""Zip archives, read in place and never extracted.

`zipfile` stops at a member's declared size, so bounding the declared sizes bounds the work.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from tradelore.adapters.importers.reading.source import MAX_DOCUMENT_BYTES, MEGABYTE, Source, container_of
from tradelore.core.domain.errors import InputError

MAX_UNPACKED_BYTES = 1024 * MEGABYTE
MAX_MEMBERS = 1000
MAX_EXPANSION = 200
_SMALL_BYTES = 16 * MEGABYTE


@contextmanager
def damage_reported(source: Source) -> Iterator[None]:
    """The boundary around zip and workbook libraries, which raise errors of any type on damaged files."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise source.error("is a cut-off or damaged zip or workbook; copy or export it again") from error


def member_names(source: Source) -> list[str]:
    """The files in the archive, once it is known to be within the limits."""
    with damage_reported(source), ZipFile(source.path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    if len(members) > MAX_MEMBERS:
        raise source.error(f"holds more than {MAX_MEMBERS:,} files; unpack it and give the history itself")
    unpacked_bytes = sum(member.file_size for member in members)
    source.require_at_most(unpacked_bytes, MAX_UNPACKED_BYTES)
    if unpacked_bytes > max(_SMALL_BYTES, MAX_EXPANSION * source.size_bytes):
        raise source.error(
            f"unpacks to over {MAX_EXPANSION} times its size, which is the limit; export it again"
        )
    # Other methods unpack a whole block at a time, however large.
    if any(
        member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members
    ):
        raise source.error("has a password or an unusual compression; unpack it and give the history itself")
    return [member.filename for member in members]


def json_members(source: Source, names: Sequence[str]) -> list[tuple[str, bytes]]:
    """The name and content of each JSON file."""
    wanted = [name for name in _visible(names) if name.lower().endswith(".json")]
    with damage_reported(source), ZipFile(source.path) as archive:
        source.require_at_most(sum(archive.getinfo(name).file_size for name in wanted), MAX_DOCUMENT_BYTES)
        return [(name, _content(archive, name)) for name in wanted]


def only_member(source: Source, names: Sequence[str]) -> Source | None:
    """The file in an archive that holds just one, as exchanges deliver their exports."""
    visible = _visible(names)
    if len(visible) != 1:
        return None
    with damage_reported(source), ZipFile(source.path) as archive, archive.open(visible[0]) as member:
        is_text = container_of(member.read(16)) == "plain"
    return replace(source, member=visible[0]) if is_text else None


def _visible(names: Sequence[str]) -> list[str]:
    """Without the hidden files that macOS adds."""
    return [name for name in names if "/." not in f"/{name}"]


def _content(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        # Without a size, one call may unpack far more than was declared.
        return member.read(archive.getinfo(name).file_size + 1)
