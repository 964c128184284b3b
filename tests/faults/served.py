"""A real server on a book of either store."""

from contextlib import closing

from tests.servers import Server
from tests.support import call, opened


class ServerOn(Server):
    def __init__(self, location, log, **settings):
        super().__init__(log, signing_key=log.with_name("book.key"), **settings)
        self.book = location

    def call(self, operation, **fields):
        with closing(opened(self.book)) as service:
            return call(service, operation, **fields)
