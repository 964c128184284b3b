"""Events of strategy searches. Nothing that concerns trades reads their tables."""

from tradelore.core.domain.events import Event
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.ledger.canonical import stable_text
from tradelore.store.contract import Session, marks


def _start(session: Session, event: Event) -> None:
    plan = event.body
    session.run(
        "INSERT INTO evolution_runs VALUES (?, ?, ?, ?, ?, ?, 0, 0, NULL, 0, NULL)",
        (
            *(plan["id"], canonical_symbol(plan["symbol"]), plan["seconds"]),
            *(event.sequence, event.recorded_at, stable_text(plan)),
        ),
    )


def _add_generation(session: Session, event: Event) -> None:
    run, generation, trials = (event.body[key] for key in ("run", "generation", "trials"))
    rows = [
        (run, id, generation, origin, stable_text(strategy), *score, fate)
        for id, origin, strategy, *score, fate in trials
    ]
    session.run_many(f"INSERT INTO evolution_trials VALUES ({marks(12)})", rows)
    sql = "UPDATE evolution_runs SET generations = ?, trials = trials + ? WHERE id = ?"
    session.run(sql, (generation, len(rows), run))


def _spend(session: Session, event: Event) -> None:
    sql = "UPDATE evolution_runs SET choice = ?, has_spent = 1 WHERE id = ?"
    session.run(sql, (stable_text(event.body["choice"]), event.body["run"]))


def _finish(session: Session, event: Event) -> None:
    run, choice = event.body["run"], event.body["choice"]
    sql = "UPDATE evolution_runs SET choice = ?, finished_at = ? WHERE id = ?"
    session.run(sql, (stable_text(choice), event.recorded_at, run))
    session.run("UPDATE evolution_trials SET fate = 'luck' WHERE run = ? AND fate IS NULL", (run,))
    fates = [(fate, run, id) for id, fate in event.body["fates"].items()]
    session.run_many("UPDATE evolution_trials SET fate = ? WHERE run = ? AND id = ?", fates)
    graduates = [
        (each["graduate_id"], run, each["id"]) for each in choice["finalists"] if each["graduate_id"]
    ]
    session.run_many("INSERT INTO graduates VALUES (?, ?, ?)", graduates)


EFFECTS = {
    ("evolution.started", 1): _start,
    ("evolution.generation", 1): _add_generation,
    ("evolution.held_out", 1): _spend,
    ("evolution.finished", 1): _finish,
}
