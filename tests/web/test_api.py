import time
from urllib.parse import urlsplit

import jsonschema
import pytest

from filterd.config import Config
from filterd.web import api
from filterd.web.access import Guard
from filterd.web.rspamd import Rspamd
from tests.running import mail
from tests.web.client import ADMIN, ask, call


def documented(site, method, url, body=None, status=200):
    """Calls the API, and holds the answer to the schema that the server publishes."""
    document = ask(site, "GET", "/openapi.json", headers={})
    got, answer = call(site, method, url, body, ADMIN)
    assert got == status, answer
    responses = document["paths"][urlsplit(url).path][method.lower()]["responses"]
    response = responses.get(str(status), document["components"]["responses"]["Error"])
    schema = response["content"]["application/json"]["schema"]
    jsonschema.validate(answer, {**schema, "components": document["components"]})
    return answer


def test_the_document_names_every_route_and_parameter(tmp_path):
    guard, paths = Guard(Config(state=tmp_path)), api.document()["paths"]
    routes = [*Rspamd(None, guard).routes(), *api.Api(None, guard).routes()]
    assert {(r.method.lower(), r.path) for r in routes} == {(m, path) for path in paths for m in paths[path]}
    operations = [paths["/api/check"]["post"], *(paths["/api/labels"][m] for m in ("post", "get", "delete"))]
    for operation, query in zip(operations, (api.Check, api.Report, api.Page, api.Choice), strict=True):
        assert tuple(parameter["name"] for parameter in operation["parameters"]) == query.__struct_fields__


def test_check_label_by_id_list_and_undo(served):
    raw = mail("Cheap pills", "Order the cheapest pills from our trusted pharmacy today and save a lot")
    url = "/api/check?recipient=carol@example.org&recipient=dan@example.org&client_ip=192.0.2.1&sender="
    checked = documented(served, "POST", url, raw)
    assert set(checked["recipients"]) == {"carol@example.org", "dan@example.org"}

    started = time.time()
    receipt = documented(served, "POST", f"/api/labels?label=spam&user=carol&id={checked['id']}")
    assert receipt["change"] == "added"
    assert documented(served, "POST", "/api/labels?label=spam&user=carol", raw)["change"] == "repeated"
    [label] = documented(served, "GET", f"/api/labels?reporter=Carol&since={started}")["labels"]
    assert (label["id"], label["reporter"]) == (checked["id"], "carol@example.org")

    assert documented(served, "DELETE", f"/api/labels?reporter=carol&until={started}") == {"undone": 0}
    assert documented(served, "DELETE", f"/api/labels?digest={label['digest']}") == {"undone": 1}
    assert not documented(served, "GET", "/api/labels?reporter=carol")["labels"]


def test_the_other_answers_fit_the_document(served):
    documented(served, "POST", "/checkv2", mail(body="tagme"))
    documented(served, "POST", "/learnham", mail("Documented"))
    documented(served, "GET", "/healthz")
    documented(served, "GET", "/readyz")
    assert b'door="http"' in ask(served, "GET", "/metrics", headers={})


@pytest.mark.parametrize(
    ("method", "url", "body", "status", "cause"),
    [
        ("POST", "/api/check", None, 400, "body"),
        ("POST", "/api/check?client_ip=here", b"x", 400, "client_ip"),
        ("POST", "/api/labels", b"x", 400, "label"),
        ("POST", "/api/labels?label=junk", b"x", 400, "junk"),
        ("POST", "/api/labels?label=spam&label=ham", b"x", 400, "label"),
        ("POST", "/api/labels?label=spam&usr=carol", b"x", 400, "usr"),
        ("POST", "/api/labels?label=spam&user=", b"x", 400, "user"),
        ("POST", "/api/labels?label=spam&id=1", b"x", 400, "either"),
        ("POST", "/api/labels?label=spam&id=0123", None, 404, "0123"),
        ("GET", "/api/labels?limit=0", None, 400, "limit"),
        ("DELETE", "/api/labels", None, 400, "which labels"),
        ("DELETE", "/api/labels?reporter=", None, 400, "reporter"),
        ("DELETE", "/api/labels?reporter=%20", None, 400, "reporter"),
        ("DELETE", "/api/labels?since=nan", None, 400, "since"),
    ],
)
def test_bad_requests_name_their_cause(served, method, url, body, status, cause):
    assert cause in documented(served, method, url, body, status)["error"]
