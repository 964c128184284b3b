"""Bytes to text. Decoding is strict, and an encoding that had to be guessed is reported."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tradelore.adapters.importers.reading.source import (
    MAX_DOCUMENT_BYTES,
    MAX_FILE_BYTES,
    MAX_NESTING,
    MEGABYTE,
    TOO_DEEP,
    Source,
)

_START_CHARACTERS = 65_536
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# The encodings that Windows, MetaTrader and spreadsheets write, the likeliest first.
_LEGACY = (
    *("cp1252", "cp1251", "cp1250", "cp1254", "gb18030", "cp932", "cp949", "cp950"),
    *("cp1253", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "utf_16_le", "utf_16_be"),
)


@dataclass(frozen=True, slots=True)
class Text:
    source: Source
    encoding: str
    size_bytes: int
    """Unpacked."""
    line_breaks: int
    has_long_line: bool
    ends_with_line_break: bool

    @contextmanager
    def open(self) -> Iterator[tuple[io.TextIOBase, Callable[[], float]]]:
        """The text with its line ends as they are, and a gauge of the fraction read."""
        with self.source.open() as (content, file):
            try:
                with io.TextIOWrapper(content, self.encoding, newline="") as stream:  # type: ignore[type-var]
                    yield stream, lambda: min(1.0, file.tell() / self.source.size_bytes)
            except UnicodeError:
                raise self.source.error(
                    f"is cut off, or is not {self.encoding} text throughout; save it again as UTF-8"
                ) from None

    def start(self) -> str:
        with self.open() as (stream, _):
            return stream.read(_START_CHARACTERS)

    def whole(self) -> str:
        self.source.require_at_most(self.size_bytes, MAX_DOCUMENT_BYTES)
        with self.open() as (stream, _):
            return stream.read()


def open_text(source: Source) -> Text:
    """Goes through the bytes once, since the first one that is not UTF-8 may be in the last row."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    encoding, size_bytes, line_breaks, has_long_line, last = None, 0, 0, False, b""
    with source.open() as (content, _):
        while chunk := content.read(MEGABYTE):
            if not size_bytes:
                encoding = next((name for mark, name in _MARKS if chunk.startswith(mark)), None)
                if encoding is None and chunk.count(0, 0, 200) > 20:
                    encoding = _guess_encoding(source, chunk)
            if encoding is None:
                try:
                    decoder.decode(chunk)
                except UnicodeDecodeError:
                    telling = b"\n".join(line for line in chunk.splitlines() if not line.isascii())
                    encoding = _guess_encoding(source, telling)
            size_bytes += len(chunk)
            source.require_at_most(size_bytes, MAX_FILE_BYTES)
            line_breaks += chunk.count(b"\n") or chunk.count(b"\r")
            has_long_line |= len(chunk) == MEGABYTE and b"\n" not in chunk and b"\r" not in chunk
            last = chunk
    ended = last.rstrip(b"\x00").endswith((b"\n", b"\r"))
    return Text(source, encoding or "utf-8-sig", size_bytes, line_breaks, has_long_line, ended)


def parse_json(source: Source, document: str | bytes, *where: str) -> object:
    try:
        parsed = json.loads(document)
    except json.JSONDecodeError as error:
        problem = f"the JSON is cut off or damaged ({error.msg}); copy or export the file again"
        raise source.error(problem, *where, f"line {error.lineno}, column {error.colno}") from None
    except ValueError:
        raise source.error("the JSON is damaged; export it again", *where) from None
    except RecursionError:
        raise source.error(TOO_DEEP, *where) from None
    if _is_too_deep(parsed):
        raise source.error(TOO_DEEP, *where)
    return parsed


def _is_too_deep(document: object) -> bool:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inner for value in values if type(value) in (dict, list)]
    return bool(level)


def _guess_encoding(source: Source, sample: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(_LEGACY))
    best = matches.best()
    if best is None:
        raise source.error("is not text in a known encoding; if it is a table, save it as CSV in UTF-8")
    encoding = min(best.could_be_from_charset, key=lambda name: (*_LEGACY, name).index(name))
    source.warn(f"The text is not UTF-8 and was read as {encoding}; if names look wrong, save it as UTF-8.")
    return encoding
