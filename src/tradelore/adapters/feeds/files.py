"""Candle files that another program keeps appending to."""

import os
import shutil
from codecs import BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from tradelore.adapters.feeds.feed import (
    BACKFILL_BARS,
    PRICE_SECONDS,
    FeedSettings,
    Job,
    Lane,
    SentBars,
    Surroundings,
)
from tradelore.adapters.importers.candles import CandleFile, candle_files, read_series
from tradelore.adapters.importers.reading.source import MEGABYTE, open_source
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.wire import time_text
from tradelore.core.loop.messages import Prices
from tradelore.core.market.candles import Candle

_CLOCK_SLACK = timedelta(minutes=1)


class FilesSettings(FeedSettings):
    paths: Annotated[tuple[Path, ...], Field(min_length=1)]

    def open(self, around: Surroundings) -> list[Lane]:
        jobs = []
        for file in candle_files(around.folder / path.expanduser() for path in self.paths):
            growing = _Growing(file, around, SentBars(file.symbol, file.timeframe))
            growing.refresh()
            jobs.append(Job(file.path.name, PRICE_SECONDS, growing.poll, growing.sent))
        return [jobs]


@dataclass(slots=True)
class _Growing:
    file: CandleFile
    around: Surroundings
    sent: SentBars
    _version: tuple[int, int, int] | None = None
    _unsent: Sequence[Candle] = ()

    def poll(self) -> Iterator[Prices]:
        self.refresh()
        latest_open = self.around.clock() - self.file.timeframe
        yield from self.sent.send([each for each in self._unsent if each.time <= latest_open])
        self._unsent = [each for each in self._unsent if each.time > latest_open]

    def refresh(self) -> None:
        path = self.file.path
        try:
            status = path.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns
            if version == self._version:
                return
            candles = self._read()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
        if candles and candles[-1].time > self.around.clock() + _CLOCK_SLACK:
            raise InputError(
                f"{path.name}: its bar of {time_text(candles[-1].time)} is in the future; "
                "write each bar's open, in UTC"
            )
        # A last row that was written before its bar closed stays unfinished, however long ago that was.
        if candles and candles[-1].time + self.file.timeframe > datetime.fromtimestamp(status.st_mtime, UTC):
            candles.pop()
        self._version, self._unsent = version, candles

    def _read(self) -> list[Candle]:
        """From a copy, since the reader makes several passes and the writer does not wait for it."""
        is_plain = open_source(self.file.path).container == "plain"
        with TemporaryDirectory() as folder:
            copy = Path(shutil.copyfile(self.file.path, Path(folder, self.file.path.name)))
            if is_plain:
                _cut_after_last_line_break(copy)
            return list(read_series(self.file._replace(path=copy), last_rows=BACKFILL_BARS).candles)


def _cut_after_last_line_break(path: Path) -> None:
    with path.open("r+b") as file:
        first = file.read(2)
        # In MetaTrader's UTF-16, a line break has a second byte.
        rest = b"\0" if first == BOM_UTF16_LE or first[1:] == b"\0" else b""
        start = file.seek(max(file.seek(0, os.SEEK_END) - MEGABYTE, 0))
        tail = file.read()
        last = max(tail.rfind(b"\n" + rest), tail.rfind(b"\r" + rest))
        file.truncate(start + last + 1 + len(rest) if last >= 0 else 0)
