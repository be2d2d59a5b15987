"""The web console: pages that the server renders, behind a login."""

from pathlib import Path

from aiohttp import web

from filterd.server.service import Service
from filterd.web.access import Guard
from filterd.web.console import editor, labels, mail, message, overview, rules
from filterd.web.console.gate import Gate
from filterd.web.console.visit import TEMPLATES


def prepare() -> None:
    """Runs once, before the workers are forked, so that they share the compiled templates."""
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)


def add_console(app: web.Application, service: Service, guard: Guard) -> None:
    gate = Gate(service, guard)
    public, private = gate.public, gate.private
    app.add_routes(
        [
            web.static("/static", Path(__file__).with_name("static")),
            web.get("/login", public(gate.follow_link), allow_head=False),
            web.post("/login", public(gate.log_in)),
            web.post("/logout", private(gate.log_out)),
            web.get("/", private(overview.page)),
            web.get("/history", private(mail.history_page)),
            web.get("/quarantine", private(mail.quarantine_page)),
            web.post("/messages", private(mail.act)),
            web.get("/messages/{id}", private(message.kept_page)),
            web.get("/try", private(message.try_page)),
            web.post("/try", private(message.tried_page, uploads=True)),
            web.get("/labels", private(labels.page)),
            web.post("/labels", private(labels.undo)),
            web.get(r"/labels/{number:[0-9]{1,18}}", private(message.labelled_page)),
            web.get("/rules", private(rules.page)),
            web.get("/rules/edit", private(editor.page)),
            web.post("/rules/edit", private(editor.submit)),
            web.post("/rules/check", private(editor.check)),
        ]
    )
