"""Run as a script: reads a workbook from standard input and prints its sheets as JSON.

On a damaged file calamine can abort or ask for all the memory there is, so it gets a process of its own.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import date

_MEMORY_BYTES = 2 * 2**30
_MAX_CELLS = 10_000_000


def main() -> None:
    from python_calamine import CalamineWorkbook

    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # The limit is already lower, or the system has none.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets, cells = [], 0
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name)
        last_row, last_column = sheet.end or (0, 0)
        if (cells := cells + (last_row + 1) * (last_column + 1)) > _MAX_CELLS:
            sys.exit("too many cells")
        rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
        sheets.append((name, [(number, row) for number, row in rows if row.count("") < len(row)]))
    sys.stdout.write(json.dumps(sheets, default=_text))


def _text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


if __name__ == "__main__":
    main()
