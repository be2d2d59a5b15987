"""Sees through the ways of disguising a word: case, accents, invisible and look-alike characters."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import filterfalse

# The contents of character classes. INVISIBLE is Unicode's Default_Ignorable_Code_Point and blank Braille.
INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_ACCENTS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"

# What str.split takes for white space, but for the space and the line feed.
_ASCII_SPACES = "\t\v\f\r\x1c\x1d\x1e\x1f"
_SPACES = (
    _ASCII_SPACES + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
)
_ASCII = bytes(range(128))

# Each letter stands for both of its cases, so that honest Greek and Cyrillic match in either.
_GREEK_AND_CYRILLIC = dict(
    zip(
        "авекмнорстухѕіјһԁԛԝӏүѵ" + "αβεζηικμνορτυχϳ",
        "abekmhopctyxsijhdqwlyv" + "abezhikmnoptyxj",
        strict=True,
    )
)
_ARMENIAN_AND_CHEROKEE = dict(
    zip("օսոհցզ" + "ᎪᏴᏟᎠᎬᏀᎻᎫᏦᏞᎷᏢᏚᎢᏙᎳᏃ", "ounhgq" + "abcdeghjklmpstvwz", strict=True)
)
_SMALL_CAPITALS = dict(zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnoprstuvwyz", strict=True))
_LATIN_AND_MARKS = dict(zip("ɑɡıȷɩłøđ‘’ʼ“”‐–—−", "agijilod'''\"\"----", strict=True))
_BOXED = {chr(a + n): chr(ord("a") + n) for a in (0x1F150, 0x1F170) for n in range(26)}
_LOOK_ALIKES = _GREEK_AND_CYRILLIC | _ARMENIAN_AND_CHEROKEE | _SMALL_CAPITALS | _LATIN_AND_MARKS | _BOXED
_TO_LATIN = str.maketrans(_LOOK_ALIKES)
# Beside a Latin letter, these pass for another letter than their capitals do.
_AMONG_LATIN = dict(zip("ηνυμωγςпгь", "nvuuwycnrb", strict=True))
_SYMBOLS = frozenset("αβγεζηκμπτχω")  # science writes these beside Latin letters: μm, kΩ


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiles on first use: these classes are slow to build, and ASCII mail needs none."""
    return re.compile(source)


_NON_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]{0,31}")
_AMBIGUOUS = f"[{''.join(_AMONG_LATIN)}](?:(?<=[a-zA-Z].)|(?=[a-zA-Z]))"


def fold(text: str) -> str:
    """The form in which two texts are equal if a reader would take them for the same words."""
    if not text.isascii():
        if any(letter in text for letter in _AMONG_LATIN):
            text = _pattern(_AMBIGUOUS).sub(lambda letter: _AMONG_LATIN[letter[0]], text)
        text = _NON_ASCII.sub(lambda run: _folded(run[0]), text)
    text = text.lower().replace("\n", " ")
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


@lru_cache(maxsize=8192)
def _folded(letters: str) -> str:
    letters = unicodedata.normalize("NFKD", letters.replace("ϲ", "c").replace("Ϲ", "c")).casefold()
    return _pattern(f"[{INVISIBLE}{_ACCENTS}]").sub("", letters).translate(_TO_LATIN)


def tidy(lines: Iterable[str]) -> str:
    """Joins lines, without the blank ones and with single spaces."""
    text = "\n".join([line.replace("\n", " ") for line in map(str.strip, lines) if line])
    for space in _ASCII_SPACES if text.isascii() else _SPACES:
        if space in text:
            text = text.replace(space, " ")
    return " ".join(filter(None, map(str.strip, text.split("  "))))  # far fewer pieces than words


_FOREIGN = "\u0370-\u058f\u13a0-\u13ff"  # Greek, Cyrillic, Armenian, Cherokee
_STYLED = "\U0001d400-\U0001d6a3"  # mathematical bold, italic and script letters
_SUSPECT = f"[{INVISIBLE}{_FOREIGN}{_STYLED}]"
# Soft hyphens mark syllables, and Persian, Indic scripts and emoji need their joiners.
_SPLIT = f"[a-zA-Z{_FOREIGN}](?!\xad[^\xad])[{INVISIBLE}]+[a-zA-Z{_FOREIGN}]"
_WORD = f"[a-zA-Z\xc0-\xd6\xd8-\xf6\xf8-\u024f{_ACCENTS}{_FOREIGN}{_STYLED}{INVISIBLE}]{{3,}}"


def obfuscated_words(text: str) -> tuple[str, ...]:
    """The words that mix look-alike alphabets, or that invisible characters split."""
    if text.isascii() or not _pattern(_SUSPECT).search(text.encode().translate(None, _ASCII).decode()):
        return ()
    candidates = dict.fromkeys(filterfalse(str.isascii, text.split()))
    words = dict.fromkeys(_pattern(_WORD).findall(" ".join(candidates)))
    return tuple(word for word in words if not word.isascii() and _is_obfuscated(word))


def _is_obfuscated(word: str) -> bool:
    if _pattern(_SPLIT).search(word):
        return True
    if not _pattern("[a-zA-Z]").search(word):
        return False
    foreign = _pattern(f"[{_FOREIGN}{_STYLED}]").findall(word)
    if not foreign or (_SYMBOLS.issuperset(foreign) and not _pattern("[a-z][α-ω]+[a-z]").search(word)):
        return False
    latin = _pattern("[a-zA-Z]").findall(word)
    passes_for_latin = fold(word).isascii()
    return passes_for_latin or (len(latin) < len(foreign) and set(latin) <= set("aceopxyABCEHKMOPTX"))
