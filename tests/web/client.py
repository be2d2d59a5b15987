"""Talks to the HTTP door of a running installation."""

import json
from http.client import HTTPConnection

TOKEN = "a-token-for-tests"
ADMIN = {"Password": TOKEN}


def call(site, method, path, body=None, headers=()):
    """The status and the answer. `headers` may be pairs, so that a name can repeat."""
    connection = HTTPConnection("127.0.0.1", site.ports["http"], timeout=60)
    pairs = list(headers.items() if isinstance(headers, dict) else headers)
    connection.putrequest(method, path, skip_host=any(name == "Host" for name, _ in pairs))
    chunked = isinstance(body, list)
    pairs.append(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", len(body or b"")))
    for name, value in pairs:
        connection.putheader(name, value)
    connection.endheaders(body, encode_chunked=chunked)
    with connection.getresponse() as response:
        data = response.read()
    connection.close()
    return response.status, json.loads(data) if "json" in response.headers["Content-Type"] else data


def ask(site, method, path, body=None, headers=ADMIN):
    status, answer = call(site, method, path, body, headers)
    assert status == 200, answer
    return answer


def labels(site, query=""):
    return ask(site, "GET", f"/api/labels?{query}")["labels"]


def taught(site, query=""):
    """Each label as (subject, class, reporter, source), oldest first."""
    return [(row["subject"], row["label"], row["reporter"], row["source"]) for row in labels(site, query)][
        ::-1
    ]
