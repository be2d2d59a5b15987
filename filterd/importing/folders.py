"""What each folder of a mail account teaches."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from filterd.errors import FilterdError
from filterd.mailboxes import Mail, read_mail


class Role(StrEnum):
    SPAM = "spam"
    HAM = "ham"
    SKIPPED = "skipped"


def _names(text: str) -> frozenset[str]:
    return frozenset(name.strip().casefold() for name in text.split(","))


JUNK = _names("""
    Junk, Spam, Junk E-mail, Junk Email, Junk Mail, Junk-E-Mail, Bulk, Bulk Mail, Spamverdacht,
    Unerwünscht, Courrier indésirable, Indésirables, Pourriel, Pourriels, Correo no deseado,
    No deseado, Posta indesiderata, Indesiderata, Lixo Eletrônico, Lixo Eletrónico,
    Ongewenste e-mail, Ongewenst, Skräppost, Uønsket e-post, Uønsket post, Søppelpost, Roskaposti,
    Wiadomości-śmieci, Nevyžádaná pošta, Levélszemét, Gereksiz, Спам, Нежелательная почта, 迷惑メール,
    垃圾邮件, 垃圾郵件, 스팸, 정크 메일""")
TRASH = _names("""
    Trash, Bin, Deleted, Deleted Items, Deleted Messages, Papierkorb, Gelöscht,
    Gelöschte Elemente, Gelöschte Objekte, Corbeille, Éléments supprimés, Papelera,
    Elementos eliminados, Cestino, Posta eliminata, Lixeira, Itens Excluídos,
    Prullenbak, Verwijderde items, Papperskorg, Papperskorgen, Papirkurv, Roskakori,
    Kosz, Koš, Kuka, Çöp Kutusu, Корзина, Удаленные, Удалённые, ゴミ箱, 削除済みアイテム, 已删除,
    已删除邮件, 垃圾桶, 휴지통""")
# What users write is unlike what they receive, and would teach that their own address marks ham.
_WRITTEN = _names("""
    Drafts, Draft, Templates, Outbox, Notes, Entwürfe, Brouillons, Borradores, Bozze,
    Rascunhos, Concepten, Utkast, Kladder, Luonnokset, Kopie robocze, Wersje robocze,
    Koncepty, Piszkozatok, Taslaklar, Черновики, 下書き, 草稿, 草稿箱, 임시보관함, Sent, Sent Items,
    Sent Mail, Sent Messages, sent-mail, Gesendet, Gesendete Elemente,
    Gesendete Objekte, Envoyés, Éléments envoyés, Messages envoyés, Enviados, Enviadas,
    Elementos enviados, Itens Enviados, Inviata, Posta inviata, Verzonden,
    Verzonden items, Skickat, Sendt, Lähetetyt, Wysłane, Odeslané, Elküldött,
    Gönderilenler, Отправленные, 送信済み, 送信済みアイテム, 已发送, 寄件備份, 보낸편지함, All Mail""")
# RFC 6154, 2, and RFC 8457. The last three show mail that lies in other folders.
_SKIPPED_USES = {"\\trash", "\\drafts", "\\sent", "\\all", "\\flagged", "\\important"}
_DOUBTFUL = re.compile(r"\b(spam|junk)\b")
_DENIAL = re.compile(r"\b(ham|no[nt]?|good|false)(\b|spam|junk)")


def role_of(path: Sequence[str], uses: Collection[str] = ()) -> Role:
    """`path` runs from the top folder down. `uses` are the special-use flags along it, in lower case."""
    names = [unicodedata.normalize("NFC", name).strip().casefold() for name in path]
    if _SKIPPED_USES.intersection(uses) or (TRASH | _WRITTEN).intersection(names):
        return Role.SKIPPED
    others = " ".join(name for name in names if name not in JUNK).replace("_", " ")
    if "\\junk" in uses or JUNK.intersection(names):
        return Role.SKIPPED if _DENIAL.search(others) else Role.SPAM
    return Role.SKIPPED if _DOUBTFUL.search(others) else Role.HAM


def readable(name: str) -> str:
    """Undoes IMAP's modified UTF-7 (RFC 3501, 5.1.3), which Maildir names use too."""

    def decode(run: re.Match[str]) -> str:
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if run[1] else "&"

    return re.sub(r"&([A-Za-z0-9+,]*)-", decode, name)


class Folder(NamedTuple):
    name: str
    role: Role
    path: Path  # a Maildir

    def mail(self) -> Iterator[Mail]:
        """Oldest first, without what is flagged as a draft or as deleted."""
        files = [*self.path.glob("cur/[!.]*"), *self.path.glob("new/[!.]*")]
        for file in sorted(files, key=lambda file: file.name):
            # A client may move a message while the import runs.
            if not {"D", "T"}.intersection(file.name.partition(":2,")[2]) and file.exists():
                yield from read_mail(file)


def maildir_folders(tree: Path) -> list[Folder]:
    """Folders may nest by dots, as in Maildir++, or as directories."""
    folders = []
    for place, children, _ in os.walk(tree, onerror=_refuse):
        here = Path(place)
        if {"cur", "new"}.intersection(children):
            name = readable(here.resolve().name if here == tree else str(here.relative_to(tree)))
            folders.append(Folder(name, role_of(re.split(r"[./]", name)), here))
        children[:] = sorted(set(children) - {"cur", "new", "tmp"})
    if not folders:
        raise FilterdError(f"{tree} holds no Maildir; give other mail with --spam or --ham")
    return folders


def _refuse(error: OSError) -> None:
    if isinstance(error, NotADirectoryError):
        raise FilterdError(f"say what {error.filename} is, with --spam or --ham")
    raise FilterdError(f"cannot read {error.filename}: {error.strerror}")
