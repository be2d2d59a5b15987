"""The editor of the local rule files. It saves the text as typed, if that loads and the file is as it was."""

import asyncio
import fcntl
import hashlib
import os
import stat
import tempfile
from codecs import BOM_UTF8
from pathlib import Path

from aiohttp import web

from filterd import log
from filterd.errors import FilterdError
from filterd.state import write_atomically
from filterd.web.answers import Refusal
from filterd.web.console.rules import local_files
from filterd.web.console.visit import Visit
from filterd.web.rehearsal import Report, rehearse

MAX_BYTES = 1 << 20
_one_at_a_time = asyncio.Lock()  # each rehearsal is a process


async def page(visit: Visit) -> web.Response:
    path = _chosen(visit, visit.request.query.get("file", ""))
    on_disk = await asyncio.to_thread(_read, path)
    return await _form(visit, path, on_disk.decode("utf-8-sig"), _version(on_disk))


async def check(visit: Visit) -> web.Response:
    """The faults alone, which the page asks for as one types."""
    path = _chosen(visit, visit.text("file"))
    return await visit.render("faults", path=path, report=await _rehearse(visit, path, backtest=False))


async def submit(visit: Visit) -> web.Response:
    """Whatever goes wrong, the answer still holds what was typed."""
    path, text, version = _chosen(visit, visit.text("file")), visit.text("text"), visit.text("version")
    is_saving = visit.text("do") == "save"
    try:
        report = await _rehearse(visit, path, backtest=not is_saving)
        if report.faults or not is_saving:
            return await _form(visit, path, text, version, 400 if report.faults else 200, report=report)
        if (on_disk := await asyncio.to_thread(save, path, text, version)) is not None:
            return await _form(visit, path, text, _version(on_disk), 409, newer=on_disk.decode("utf-8-sig"))
    except (FilterdError, OSError) as error:
        return await _form(visit, path, text, version, 503, trouble=str(error))
    log.event("rules saved", file=str(path))
    place = visit.request.rel_url.with_query(file=str(path))
    return visit.redirect(str(place), "Saved. The rules are live within two seconds.")


async def _form(
    visit: Visit, path: Path, text: str, version: str, status: int = 200, **news: object
) -> web.Response:
    news = {"report": None, "newer": None, "trouble": "", **news}
    return await visit.render("editor", status, path=path, text=text, version=version, **news)


def _chosen(visit: Visit, name: str) -> Path:
    if path := next((file for file in local_files(visit.service) if name in ("", str(file))), None):
        return path
    raise Refusal(404, "only the files that 'rules' names in the config can be edited")


async def _rehearse(visit: Visit, path: Path, *, backtest: bool) -> Report:
    if len(content := visit.text("text").encode(errors="replace")) > MAX_BYTES:
        raise _too_large(path)
    async with _one_at_a_time:
        # Beside the real file, so that the list files that it names are found.
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".draft", buffering=0) as draft:
            await asyncio.to_thread(draft.write, content)
            rules = tuple(Path(draft.name) if file == path else file for file in local_files(visit.service))
            report = await rehearse(visit.service.config, rules, backtest=backtest)
    report.faults = [
        fault._replace(
            file=fault.file.replace(draft.name, str(path)), cause=fault.cause.replace(draft.name, path.name)
        )
        for fault in report.faults
    ]
    return report


def save(path: Path, text: str, version: str) -> bytes | None:
    """Keeps the file's line ends, BOM and mode. If it is no longer that version, returns it instead."""
    path = path.resolve()
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # against a save in another worker
        if _version(old := _read(path)) != version:
            return old
        mode = stat.S_IMODE(path.stat().st_mode)
        new = text.encode(errors="replace").replace(b"\r\n", b"\n")  # browsers send CRLF
        new = new.replace(b"\n", b"\r\n") if b"\r\n" in old else new
        write_atomically(path, BOM_UTF8 * old.startswith(BOM_UTF8) + new)
        path.chmod(mode)
        return None
    finally:
        os.close(folder)


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    content = path.read_bytes()
    try:
        content.decode()
    except UnicodeDecodeError:
        raise FilterdError(f"{path} is not UTF-8: save it as UTF-8 text") from None
    return content


def _version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _too_large(path: Path) -> FilterdError:
    return FilterdError(f"the editor takes up to {MAX_BYTES >> 20} MB: edit {path} on disk")
