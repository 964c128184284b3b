import os

import pytest

from tests.adapters.feeds.polling import HEADER, HOUR, NOON, Bench, hours, rows
from tradelore.core.domain.errors import InputError

NAME = "EURUSD-1h.csv"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def append(bench, content):
    with (bench.folder / NAME).open("ab") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    os.utime(bench.folder / NAME, (bench.now.timestamp(),) * 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_row_is_sent_once_its_line_is_whole_wherever_the_writer_pauses(bench, encoding):
    append(bench, ("\ufeff" + HEADER + rows(NOON - 1600 * HOUR, 3)).encode(encoding))
    bench.open("files", paths=["."])
    assert bench.times(NAME) == [hours(NOON - 1600 * HOUR, NOON - 1598 * HOUR)]
    line = f'"{NOON - HOUR}",10,12,9,11.25,500\n'.encode(encoding)
    sent = []
    for byte in line:
        append(bench, bytes([byte]))
        sent += bench.poll(NAME)
    assert [each.bars[0].candles for each in sent] == [((NOON - HOUR, 10, 12, 9, 11.25, 500),)]


def test_only_the_newest_bars_of_a_long_file_are_history(bench):
    append(bench, HEADER + rows(NOON - 7000 * HOUR, 7000))
    bench.open("files", paths=[NAME])
    assert bench.times(NAME) == [hours(NOON - 1500 * HOUR, NOON - HOUR)]
    assert bench.times(NAME) == []


def test_a_row_written_before_its_bar_closed_is_not_finished_by_time_alone(bench):
    append(bench, HEADER)
    bench.open("files", paths=[NAME])
    append(bench, rows(NOON - HOUR, 2))
    assert bench.times(NAME) == [[NOON - HOUR]]
    bench.now += HOUR
    assert bench.times(NAME) == []
    append(bench, rows(NOON + HOUR, 1))
    assert bench.times(NAME) == [[NOON]]


def test_a_file_that_goes_and_comes_back_repeats_nothing(bench):
    append(bench, HEADER + rows(NOON - 3 * HOUR, 2))
    bench.open("files", paths=[NAME])
    bench.times(NAME)
    (bench.folder / NAME).unlink()
    with pytest.raises(InputError, match="cannot be read"):
        bench.times(NAME)
    append(bench, HEADER + rows(NOON - 3 * HOUR, 3))
    assert bench.times(NAME) == [[NOON - HOUR]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (HEADER + rows(NOON, 3), "is in the future; write each bar's open, in UTC"),
        ("time,price\n", "has no column open"),
        (HEADER + rows(NOON - 9 * HOUR, 3).replace("12,9", "8,9"), f"{NAME}, row 2, high"),
    ],
)
def test_a_wrong_file_is_refused_at_once(bench, text, problem):
    append(bench, text)
    with pytest.raises(InputError, match=problem):
        bench.open("files", paths=[NAME])
