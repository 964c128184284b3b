"""A store that dies at a chosen point of its next write."""

from contextlib import contextmanager

BEFORE_COMMIT, AFTER_COMMIT = "before the commit", "after the commit"


class Crash(BaseException):
    """Not an Exception, since no handler runs in a process that has died."""


class CrashingStore:
    """`point` is the number of statements that get through, a side of the commit, or None for no crash."""

    def __init__(self, store):
        self._store = store
        self.point = None

    @contextmanager
    def write(self):
        point, self.point = self.point, None
        with self._store.write() as session:
            yield _CrashingSession(session, point) if isinstance(point, int) else session
            if point == BEFORE_COMMIT:
                raise Crash(point)
        if point == AFTER_COMMIT:
            raise Crash(point)

    def __getattr__(self, name):
        return getattr(self._store, name)


class _CrashingSession:
    def __init__(self, session, statements):
        self._session = session
        self._left = statements

    def __getattr__(self, name):
        def statement(*arguments):
            if not self._left:
                raise Crash("between statements")
            self._left -= 1
            return getattr(self._session, name)(*arguments)

        return statement
