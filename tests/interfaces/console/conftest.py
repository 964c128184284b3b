"""The console in this process, on either store. Studies are worked out at once, but still cross a pickle."""

import pickle
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from tests.support import call
from tradelore.adapters.settings import load_settings
from tradelore.core.domain.errors import TradeloreError
from tradelore.core.domain.values import from_microseconds
from tradelore.core.operations.access import CREATE_TOKEN
from tradelore.interfaces.console.routes import add_console
from tradelore.interfaces.console.site import Site
from tradelore.interfaces.console.studies import Study
from tradelore.interfaces.http.app import create_app
from tradelore.interfaces.http.gateway import Gateway
from tradelore.interfaces.http.lanes import Lanes


def at_once(service, key, job, *arguments):
    job, arguments = pickle.loads(pickle.dumps((job, arguments)))
    try:
        value = pickle.loads(pickle.dumps(job(service, *arguments)))
    except TradeloreError as error:
        return Study(error=str(error), is_pending=False)
    return Study(value, at=from_microseconds(service.clock()), is_pending=False)


@pytest.fixture
def site(location, tmp_path):
    with closing(Site(load_settings(db=location, signing_key=tmp_path / "book.key"), {})) as site:
        site.studies.get = at_once
        yield site


@pytest.fixture
def visitor(service, site):
    """Gives a client with a token of this role, or with none."""
    with closing(Lanes(service, None, 5)) as lanes:
        app = create_app(Gateway(lanes, 1e6), ())
        add_console(app, site)

        def visitor(role="operator", account=None):
            client = TestClient(app, "http://localhost")
            if role:
                made = call(
                    service,
                    CREATE_TOKEN,
                    role=role,
                    name=f"{role}-{account}" if account else role,
                    account=account,
                )
                client.headers["Authorization"] = f"Bearer {made.token}"
            return client

        yield visitor


@pytest.fixture
def console(visitor):
    return visitor()
