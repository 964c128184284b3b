"""Whether a table's rows are whole trades, and what is still unclear about its columns."""

from tradelore.adapters.importers.journal.columns import Columns
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.source import Source

AMOUNTS = ("pnl", "gross_pnl", "result")
_TIMES = ("closed_at", "opened_at", "date")
# No list of fills or of cash movements has these.
_OF_A_WHOLE_TRADE = {"entry_price", "exit_price", "sign", "pnl_r", "opened_at", "closed_at", "closed_time"}


def lacking(columns: Columns, options: Options) -> list[str]:
    """Of the four things that every trade needs."""
    has = {
        "symbol": "symbol" in columns.roles or options.symbol,
        "side": "side" in columns.roles,
        "closed_at": any(role in columns.roles for role in _TIMES),
        "pnl": any(role in columns.roles for role in AMOUNTS),
    }
    return [name for name, is_there in has.items() if not is_there]


def settle(source: Source, columns: Columns) -> None:
    """Leaves one column for each role, or names the flag that would."""
    roles = columns.roles
    _refuse_fills(source, columns)
    if any(role in roles and role in columns.mapped for role in AMOUNTS):
        for role in {*AMOUNTS, "loss"} - columns.mapped.keys():
            roles.pop(role, None)
    used = next(role for role in AMOUNTS if role in roles)
    if used == "gross_pnl" and "result" in roles:
        roles["pnl"], used = roles.pop("result"), "pnl"
    if len(roles[used]) > 1:
        flags = " or ".join(columns.flag("pnl", position) for position in roles[used])
        raise source.error(f"several columns could be the trade's result; give {flags}")
    if used == "pnl" and "loss" not in columns.mapped:
        roles.pop("loss", None)
    _settle_times(source, columns)
    for role in ("date", "time", "price"):
        roles.pop(role, None)


def _refuse_fills(source: Source, columns: Columns) -> None:
    roles = columns.roles
    has_two_ends = "opened_at" in roles and ("closed_at" in roles or "closed_time" in roles)
    if has_two_ends or ("entry_price" in roles and "exit_price" in roles):
        return
    if "price" in roles:
        raise source.error(
            "has one price to a row, so it seems to be a list of fills in a layout that is not known. "
            f"If each row is a whole trade, give {columns.flag('entry_price', roles['price'][0])}"
        )
    if _OF_A_WHOLE_TRADE.isdisjoint(roles) and "signal" not in roles:
        raise source.error(
            "has no closing time, and nothing else shows that its rows are whole trades and not fills or "
            f"cash movements. If they are, give {columns.flag('closed_at', roles['date'][0])}"
        )


def _settle_times(source: Source, columns: Columns) -> None:
    roles = columns.roles
    for role in _TIMES:
        if len(roles.get(role, ())) > 1 and (role != "date" or "closed_at" not in roles):
            ours = "closed_at" if role == "date" else role
            flags = " or ".join(columns.flag(ours, position) for position in roles[role])
            raise source.error(f"several columns could be {ours}; give {flags}")
    if "closed_at" not in roles:
        day = roles.get("date") or roles["opened_at"]
        if "closed_time" in roles:
            roles.setdefault("opened_at", day)
        elif "date" in roles:
            source.assume(
                f"There is no closing time, so {columns.name('date')} was taken for it, and a replay may "
                "know results too early. Add a column named Closed if trades lasted long."
            )
        else:
            raise source.error(
                "has no closing time, by which the gate knows a result. Add a column named Closed, or give "
                f"{columns.flag('closed_at', day[0])} if each trade closed soon after it opened"
            )
        roles["closed_at"] = day
    if "opened_time" in roles and "opened_at" not in roles:
        roles["opened_at"] = roles["closed_at"]
        roles.setdefault("closed_time", roles["opened_time"])
    if "time" in roles and "closed_time" not in roles:
        roles["opened_time" if "opened_at" in roles else "closed_time"] = roles["time"][:1]
