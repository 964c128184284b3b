"""Operations on search."""

from tradelore.core.domain.errors import BookError
from tradelore.core.operations.search import SEARCH, Found, SearchRequest
from tradelore.service.work import Work


def search(work: Work, request: SearchRequest) -> Found:
    raise BookError("this book has no search index")


HANDLERS = {SEARCH: search}
