"""Damaged files of every format, through the whole import: each goes in, or is refused with our own error.

For a longer run, set FUZZ_ROUNDS, and FUZZ_SEED for other damage.
"""

import json
import os
import random
import re
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing, suppress

import pytest
from lxml import etree

from tests.adapters.importers import files
from tests.adapters.importers.files import real_samples, table, write, write_csv, write_zip
from tests.adapters.importers.test_journal import JOURNAL, PASTED, STATES, UNSIGNED
from tradelore.adapters.importers.detect import read_history
from tradelore.adapters.importers.reading.source import open_source
from tradelore.adapters.importers.reading.text import open_text
from tradelore.adapters.importers.reading.workbook import workbook_tables
from tradelore.core.domain.errors import TradeloreError
from tradelore.service.books import scratch_book
from tradelore.service.imports.histories import import_histories

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "14"))
SEED = os.environ.get("FUZZ_SEED", "")
KEPT = 30
ODD = (
    *(
        "",
        "0",
        "-0",
        "-1",
        "0E-8",
        "1e17",
        "1e-29",
        "1e400",
        "9" * 17,
        "9" * 5000,
        "0." + "0" * 28 + "1",
        "NaN",
    ),
    *(
        "Infinity",
        "null",
        "true",
        "[]",
        "{}",
        "1,234",
        "1.2.3",
        "($5)",
        "5 €",
        "\N{SUPERSCRIPT TWO}",
        "\0",
        "/",
    ),
    *("0001-01-01 00:00:00", "9999.12.31 23:59:59", "31/02/2026", "buy", "sell", "x" * 300),
)
CELL = re.compile(r'[^,;\t|"<>=\r\n{}\[\]]+')
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
ROW = re.compile(r"[^\n]*\n")
LEDGER = """
id|symbol|side|opened_at|closed_at|entry_price|exit_price|stop_price|quantity|stake|fees|pnl|pnl_r|currency
1|SPY|long|2026-01-05 10:00|2026-01-05T14:00:00Z|100|99|98|4|400|0.5|-4.5|-0.5|USD
|SPY|short|13/01/2026 10:00|14/01/2026 10:00|100|99|101|2|200|0|$2|1|
"""
MADE_UP = {
    "ledger": lambda: write_csv(table(LEDGER)),
    "journal": lambda: write_csv(table(JOURNAL)),
    "journal with states": lambda: write_csv(table(STATES), separator=";"),
    "journal with outcomes": lambda: write_csv(table(UNSIGNED.replace("|4\n", "|-4\n"))),
    "xlsx": lambda: undated(files.write_xlsx(table(PASTED))),
    "ods": lambda: files.write_ods(table(PASTED)),
    "excel xml": lambda: files.write_excel_xml(table(PASTED)),
    "html": lambda: files.write_html(table(files.REPORT)),
    "zipped csv": lambda: write_zip({"a.csv": write_csv(table(files.REPORT)).read_bytes()}),
    "backtest": lambda: write_zip({"result.json": files.backtest(), "result_config.json": "{}"}),
    "database": lambda: files.write_database([files.BOT_TRADE], [files.order("buy", 2, 100)]),
}


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def undated(path):
    """The same bytes on every run."""
    stamp = re.compile(r"\d{4}-[\d-]+T[\d:]+Z")
    return write_zip({name: stamp.sub("2026-01-01T00:00:00Z", part) for name, part in parts_of(path).items()})


def damaged_text(text, chance):
    for _ in range(chance.randint(1, 3)):
        pattern = chance.choice((NUMBER, NUMBER, CELL, CELL, ROW))
        if pieces := list(pattern.finditer(text)):
            piece, other = chance.choice(pieces), chance.choice(pieces)
            # A cell goes or doubles along with the separator after it.
            end = piece.end() + (pattern is CELL)
            before, whole, after = text[: piece.start()], text[piece.start() : end], text[end:]
            rest = text[piece.end() :]
            first, last = sorted((piece, other), key=re.Match.start)
            swapped = (
                text[: first.start()],
                last[0],
                text[first.end() : last.start()],
                first[0],
                text[last.end() :],
            )
            odd = before + chance.choice(ODD) + rest
            text = chance.choice(
                (odd, odd, odd, before + after, before + 2 * whole + after, "".join(swapped))
            )
    return text


def damaged_bytes(content, chance):
    flipped = bytearray(content)
    for place in chance.sample([place for place, byte in enumerate(content) if byte], 3):
        flipped[place] ^= 1 << chance.randrange(8)
    return chance.choice((bytes(flipped), content[: chance.randrange(len(content))]))


def damaged_database(path, chance):
    copy = write(path.read_bytes(), "damaged")
    with closing(sqlite3.connect(copy)) as connection:
        query = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        )
        columns = connection.execute(query).fetchall()
        for name, column in chance.choices(columns, k=1 + len(columns) // 30):
            with suppress(sqlite3.Error), connection:
                value = chance.choice((*ODD, None, 0, -1, 1e308, b"\xff"))
                connection.execute(f'UPDATE "{name}" SET "{column}" = ?', (value,))
    return copy


def damaged(path, chance):
    source = open_source(path)
    if source.container == "xls" or chance.random() < 0.2:
        return write(damaged_bytes(path.read_bytes(), chance), "damaged")
    if source.container == "sqlite":
        return damaged_database(path, chance)
    if source.container == "plain":
        return write(damaged_text(open_text(source).whole(), chance), "damaged")
    parts = parts_of(path)
    name = chance.choice([name for name in parts if re.search(r"sheet1|Strings|content|\.csv|\.json", name)])
    return write_zip(parts | {name: damaged_text(parts[name], chance)}, "damaged")


def survives(path, name, rounds):
    with scratch_book() as service:
        for number in range(rounds):
            mutant = damaged(path, random.Random(f"{name} {SEED} {number}"))
            # Every other one meets the trades of the one before it.
            with suppress(TradeloreError):
                import_histories(service, [read_history(mutant, account=f"a{number // 2}")])


def trimmed(value):
    if isinstance(value, dict):
        return {key: trimmed(each) for key, each in list(value.items())[: 4 * KEPT]}
    return list(map(trimmed, value[:5])) if isinstance(value, list) else value


def thinned(rows, kind):
    """The first few of each kind of row, so that every section of a report stays."""
    seen, kept = Counter(), []
    for row in rows:
        seen[kind(row)] += 1
        if seen[kind(row)] <= 8:
            kept.append(row)
    return kept


def shortened(rows, kind):
    """Ways to drop rows, of which a format's own checks may allow only some."""
    yield "".join(thinned(rows[:-1], kind) + rows[-1:])
    for length in range(KEPT, KEPT + 4):
        yield "".join(rows[:length] + rows[length:][-1:])
        yield "".join(thinned(rows[:-length], kind) + rows[-length:])
    yield "".join(rows)


def first_readable(texts):
    for text in texts:
        with suppress(TradeloreError):
            history = read_history(write(text))
            if [*history.trades, *history.fills]:
                break
    return write(text)


def cut_down(path):
    source = open_source(path)
    if source.container in ("sqlite", "xls"):
        return path
    if path.suffix == ".xlsx":
        sheets = [[cells for _, cells in sheet.rows(None)] for sheet in workbook_tables(source)]
        rows = max(sheets, key=lambda rows: sum(bool(cell) for cells in rows for cell in cells))
        return write_csv(thinned(rows, lambda cells: tuple(cell[:1].isalpha() for cell in cells)))
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            largest = max(
                archive.infolist(), key=lambda each: each.file_size * each.filename.endswith(".json")
            )
            text = archive.read(largest).decode()
    else:
        text = open_text(source).whole()
    if path.suffix in (".json", ".zip"):
        return write(json.dumps(trimmed(json.loads(text)), indent=0))
    if path.suffix == ".xml":
        root = etree.parse(path).getroot()
        for element in list(root.iter(etree.Element)):
            element[:] = thinned(list(element), lambda child: child.tag)
        return write(etree.tostring(root))
    if path.suffix.startswith(".htm"):
        rows = re.split("(?=<tr)", text)
        return first_readable(
            shortened(rows, lambda row: (row.count("<td"), row.count("<b>"), "colspan" in row))
        )
    rows = text.splitlines(keepends=True)
    return first_readable(shortened(rows, lambda row: (row.count(","), row.count(";"), row.count(",,"))))


@pytest.mark.parametrize("name", MADE_UP)
def test_a_damaged_file_is_imported_or_refused(name):
    path = MADE_UP[name]()
    assert files.imported(path)[0]
    survives(path, name, ROUNDS // 2 if name == "ods" else 2 * ROUNDS)


@pytest.mark.parametrize("case", real_samples(), ids=lambda case: case["path"])
def test_a_damaged_real_file_is_imported_or_refused(shared, case):
    path = cut_down(shared / "samples" / case["path"])
    if case["expect"]["outcome"] == "import":
        files.imported(path)
    survives(path, case["path"], ROUNDS if path.stat().st_size < 200_000 else ROUNDS // 5)
