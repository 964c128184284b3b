import subprocess
import sys

import schemathesis

from tests.support import lose
from tradelore.interfaces.http.rest import ROUTES


def test_the_document_is_valid_and_names_every_route(server):
    document = server.http().get("/openapi.json").json()
    schemathesis.openapi.from_dict(document).validate()
    described = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    assert described >= {(method, path.replace(":path", "")) for method, path, _ in ROUTES}


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_document(server):
    lose(server.connect("operator"), 3)
    token = server.token("operator")
    options = {
        "--header": f"Authorization: Bearer {token}",
        "--checks": "not_a_server_error,response_schema_conformance,status_code_conformance",
        "--phases": "fuzzing",
        "--max-examples": "20",
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "60",
    }
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    arguments = [f"{server.url}/openapi.json", *(f"{name}={value}" for name, value in options.items())]
    # Revoking comes last, because schemathesis learns its own token's name from replies.
    for paths in ("--exclude-path-regex=^/(events|tokens/revoke)$", "--include-path=/tokens/revoke"):
        assert server.http("operator").get("/stats").status_code == 200
        result = subprocess.run([*command, *arguments, paths], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout[-6000:] + result.stderr
    server.stop()
    # A fault behind the gate or a JSON-RPC call is answered with 200, so only the log shows it.
    assert [line for line in server.log.read_text().splitlines() if '"level":"error"' in line] == []
