"""The index in a PostgreSQL schema beside the book's, with connections and a lock of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg
from psycopg import errors

from tradelore.core.domain.errors import BookError
from tradelore.store.contract import Session
from tradelore.store.locations import PostgresUrl
from tradelore.store.pool import Connection, Pool, PostgresSession
from tradelore.store.postgres import dialect
from tradelore.store.search.contract import (
    SCHEMA,
    WAIT_SECONDS,
    BusyIndexError,
    Clause,
    ForbiddenIndexError,
    Ranking,
    UnsoundIndexError,
    Vector,
)

_CONNECTIONS = 4
_OF_A_PASSAGE = "id BIGINT PRIMARY KEY REFERENCES passages ON DELETE CASCADE"
# The stock English dictionary drops "up" and "below". The planner's statistics would keep erased texts.
_OWN_SCHEMA = f"""
CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TABLE words ({_OF_A_PASSAGE}, terms tsvector NOT NULL, size INTEGER NOT NULL);
CREATE INDEX words_by_term ON words USING gin (terms);
ALTER TABLE words ALTER terms SET STATISTICS 0;
ALTER TABLE passages ALTER body SET STATISTICS 0, ALTER digest SET STATISTICS 0;
"""
_TABLES = ("state", "entries", "words", "vectors", "passages")
_STEMS = "SELECT DISTINCT (ts_lexize('stems', term))[1] AS stem FROM unnest(string_to_array(?, ' ')) AS term"
# PostgreSQL's own ranks do not weigh a rare term above a common one.
_BM25 = f"""
WITH corpus AS MATERIALIZED (SELECT count(*)::float8 AS passages, avg(size)::float8 AS usual FROM words),
matches AS MATERIALIZED (
    SELECT having_it.* FROM ({_STEMS}) AS sought CROSS JOIN LATERAL (
        SELECT id, size, count(*) OVER ()::float8 AS uses FROM words
        WHERE terms @@ quote_literal(stem)::tsquery
    ) AS having_it
),
scores AS MATERIALIZED (
    SELECT id, sum(ln((passages + 1) / (uses + 0.5)) * 2.2 / (1.3 + 0.9 * size / usual))::real AS score
    FROM matches CROSS JOIN corpus GROUP BY id
)
"""
_FAULTS: tuple[tuple[tuple[type[psycopg.Error], ...], type[BookError]], ...] = (
    ((errors.LockNotAvailable, errors.DeadlockDetected), BusyIndexError),
    ((errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction), ForbiddenIndexError),
    ((errors.UndefinedTable, errors.UndefinedColumn, errors.UndefinedObject), UnsoundIndexError),
    ((errors.DuplicateTable, errors.UniqueViolation, errors.ForeignKeyViolation), UnsoundIndexError),
    ((errors.DataCorrupted, errors.IndexCorrupted), UnsoundIndexError),
)


class PostgresDatabase:
    def __init__(self, url: PostgresUrl) -> None:
        schema = f"tl_search_{url.book}"  # Every book's begins with tradelore_.
        self.name = f"the search index {schema} of {url}"
        self._pool = Pool(url, schema, self.name, size=_CONNECTIONS, wait_seconds=WAIT_SECONDS)

    @contextmanager
    def read(self) -> Iterator[Session | None]:
        with self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield PostgresSession(connection) if self._has_tables(connection) else None

    @contextmanager
    def write(self, wait_seconds: float) -> Iterator[Session]:
        with self._transaction(self._pool.locking(wait_seconds)) as connection:
            if not self._has_tables(connection):
                self._pool.create_schema(connection)
                self._drop(connection)
                connection.execute((dialect(SCHEMA) + _OWN_SCHEMA).encode())
            yield PostgresSession(connection)

    def add_words(self, session: Session, passages: Sequence[tuple[int, list[str]]]) -> None:
        rows = ((id, " ".join(terms), len(terms)) for id, terms in passages)
        session.run_many(f"INSERT INTO words VALUES (?, array_to_tsvector(ARRAY({_STEMS})), ?)", rows)

    def matching(self, session: Session, terms: Sequence[str], wanted: Clause, limit: int) -> Ranking:
        sql = f"{_BM25} SELECT id, score FROM scores WHERE {wanted.sql} ORDER BY score DESC, id DESC LIMIT ?"
        return session.all(sql, (" ".join(terms), *wanted.values, limit))

    def require_vectors(self) -> None:
        with self._transaction("BEGIN") as connection:
            if _home_of_pgvector(PostgresSession(connection)):
                return
            if not connection.execute(
                "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            ).fetchone():
                raise BookError(
                    "vector search in PostgreSQL needs pgvector; install it on the server, and as a "
                    "superuser run: CREATE EXTENSION vector"
                )
            try:
                connection.execute("SELECT pg_advisory_xact_lock(hashtext('tradelore pgvector'))")
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
            except (psycopg.ProgrammingError, errors.ReadOnlySqlTransaction) as error:
                raise BookError(
                    "vector search in PostgreSQL needs pgvector, which this user cannot switch on; as a "
                    "superuser, run in the book's database: CREATE EXTENSION vector"
                ) from error

    def add_vectors(self, session: Session, vectors: Sequence[tuple[int, Vector]]) -> None:
        kind = f"{_home_of_pgvector(session)}.vector"
        if not session.one("SELECT 1 WHERE to_regclass('vectors') IS NOT NULL"):
            session.run(
                f"CREATE TABLE vectors ({_OF_A_PASSAGE}, embedding {kind} NOT NULL); "
                "ALTER TABLE vectors ALTER embedding SET STATISTICS 0"
            )
        session.run_many(
            f"INSERT INTO vectors VALUES (?, ?::text::{kind}) "
            "ON CONFLICT (id) DO UPDATE SET embedding = excluded.embedding",
            ((id, str(list(vector))) for id, vector in vectors),
        )

    def nearest(self, session: Session, vector: Vector, wanted: Clause, limit: int) -> Ranking:
        home = _home_of_pgvector(session)
        return session.all(
            f"SELECT id, 1 - {home}.cosine_distance(embedding, (SELECT ?::text::{home}.vector)) AS score "
            f"FROM vectors WHERE {wanted.sql} ORDER BY score DESC, id DESC LIMIT ?",
            (str(list(vector)), *wanted.values, limit),
        )

    def scrub(self) -> None:
        """A plain VACUUM leaves a deleted term among the keys of a GIN index."""
        with self._failures(), self._pool.connect() as connection:
            connection.execute(f"SET lock_timeout = {WAIT_SECONDS * 1000}".encode())
            for table in ("passages", "words", "vectors"):
                if self._pool.has_table(connection, table):
                    connection.execute(f"VACUUM FULL {table}".encode())

    def empty(self) -> None:
        with self._transaction(self._pool.locking(WAIT_SECONDS)) as connection:
            self._drop(connection)

    def close(self) -> None:
        self._pool.close()

    def _drop(self, connection: Connection) -> None:
        """The schema stays: it may have been made for a user who can create none."""
        schema = self._pool.schema
        tables = ", ".join(f"{schema}.{table}" for table in _TABLES)
        connection.execute(
            f"DROP TABLE IF EXISTS {tables}; DROP TEXT SEARCH DICTIONARY IF EXISTS {schema}.stems".encode()
        )

    def _has_tables(self, connection: Connection) -> bool:
        if not self._pool.has_table(connection, "state"):
            return False
        # Without the schema's name, a user who may not use it would be told that its tables are gone.
        connection.execute(f"SELECT 1 FROM {self._pool.schema}.state".encode())
        return True

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._failures(), self._pool.connection(begin) as connection:
            yield connection

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            kind = next((kind for causes, kind in _FAULTS if isinstance(error, causes)), BookError)
            raise kind(self._pool.describe(error)) from error


def _home_of_pgvector(session: Session) -> str | None:
    row = session.one("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'")
    return row[0] if row else None
