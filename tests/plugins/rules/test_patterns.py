import re
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from filterd_plugins.rules.compiler import Refusal, compile_patterns
from filterd_plugins.rules.regex import parse
from filterd_plugins.rules.scanner import Scanner


def matches(pattern, *texts):
    scanners = [*map(Scanner, compile_patterns([pattern]))]
    return [any(scanner.scan(text) for scanner in scanners) for text in texts]


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        (r"\bскидка\b", "Ваша СКИДКА!", "скидками"),
        (r"\bλόγος\b", "ΛΌΓΟΣ", "διάλόγος"),
        (r"\bcafé\b", "un CAFÉ.", "cafés"),
        (r"\bcaf\b", "caf—", "café"),
        (r"\bकम\b", "कम है", "कमी"),
        (r"\bsale\b", "❤️sale🔥", "sale𠀀"),
        (r"\bindirim\b", "İNDİRİM", "indirimş"),
        (r"^.{3}$", "日本語", "日本"),
        (r"(?-i)FREE (?i:now)", "FREE Now", "Free now"),
        (r"(?-i)^\p{Lu}+$", "ÉЖZ", "Éжz"),
        (r"\p{Cyrillic}\p{Latin}", "рa", "pa"),
        (r"^\d+$", "٣4", "4x"),
        (r"[^a-z]", "a1", "aB"),
        (r"a.b", "a b", "a\nb"),
        (r"(?m)^b$", "a\nb\nc", "a\nbb"),
        (r"(?x) a \ b + # note", "a bb", "ab"),
        (r"[[:alpha:]][]\-]\x{41}\u0042", "é]ab", "1]ab"),
        (r"(a+)+$", "aaa", "a" * 5000 + "!"),
    ],
)
def test_patterns_are_right_in_every_script(pattern, hit, miss):
    assert matches(pattern, hit, miss) == [True, False]


def test_a_pattern_may_name_more_letters_than_one_alphabet_holds():
    words = [chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n) for n in range(150)]
    texts = [words[0], f"({words[-1]})", words[0] + words[1], words[0][::-1]]
    assert matches(rf"\b(?:{'|'.join(words)})\b", *texts) == [True, True, False, False]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"a(?!b)", "look-ahead"),
        (r"(a)\1", "back-reference"),
        (r"(?>a)", "atomic"),
        (r"a++", "possessive"),
        (r"x*", "matches every text"),
        (r"*.exe", "use glob"),
        (r"[a", "never closed"),
        (r"a)", "closes nothing"),
        (r"\q", "no escape"),
        (r"\p{Greak}", "did you mean 'greek'"),
        (r"[[:alfa:]]", "did you mean 'alpha'"),
        (r"a{3,1}", "must rise"),
        (r"((ab{1000}){1000}){1000}", "too large"),
    ],
)
def test_what_cannot_run_is_refused_with_the_reason(pattern, reason):
    with pytest.raises(Refusal) as raised:
        compile_patterns(["fine", pattern])
    assert list(raised.value.causes) == [1]
    assert reason in raised.value.causes[1]


ATOMS = st.sampled_from([*"aéжΣ_ .", r"\w", r"\W", r"\s", "[а-я]", "[^é]", "(?-i:Ж)", "(?:a|жé)"])
ITEMS = st.builds(str.__add__, ATOMS, st.sampled_from(["", "", "?", "+", "{1,2}", r"\b", r"\B"]))


@given(st.sampled_from(["", r"\b", "^"]), st.lists(ITEMS, min_size=1, max_size=3), st.data())
def test_matching_agrees_with_pythons(start, items, data):
    pattern = start + "".join(items)
    assume(not re.search(pattern, ""))
    texts = data.draw(st.lists(st.text("aAéÉжЖσς_ —\n1", min_size=1, max_size=5), min_size=15, max_size=15))
    try:
        found = matches(pattern, *texts)
    except Refusal:
        assume(False)
    assert found == [bool(re.search(pattern, text, re.IGNORECASE)) for text in texts]


@given(st.text(r"ab()[]{}?*+|\^$-,:19xuUP<>=!#", max_size=12))
def test_any_text_is_parsed_or_refused(source):
    with suppress(ValueError):
        assert parse(source).branches
