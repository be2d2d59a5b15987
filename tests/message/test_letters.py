import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.message import fold
from filterd.message.letters import tidy
from tests.message.samples import plain


@pytest.mark.parametrize(
    "disguise",
    ["PayPal", "Pаypаl", "ΡΑΥΡΑL", "pay\u200bp\xadal", "𝐏𝐚𝐲𝐏𝐚𝐥", "Ｐａｙｐａｌ", "ᴘᴀʏᴘᴀʟ", "Pàypál"],
)
def test_fold_sees_through_a_disguise(disguise):
    assert fold(f" Your\xa0\n{disguise}\tbill ") == "your paypal bill"


def test_a_greek_letter_among_latin_ones_is_read_by_its_shape():
    assert fold("haνing reqυire ΝΕW") == "having require new"


@pytest.mark.parametrize("word", ["скидка", "внимание", "προσφορές", "ευκαιρία", "νύμφη", "café", "straße"])
def test_fold_ignores_case_in_every_script(word):
    assert fold(word) == fold(word.upper()) == fold(word.title())


@given(st.text())
def test_folded_text_has_single_spaces(text):
    assert fold(text) == " ".join(fold(text).split())


@pytest.mark.parametrize("word", ["Pаypal", "acc\u200bount", "milliοn", "cкидкa", "p\xada\xad\xady"])
def test_obfuscated_words_are_named(word):
    assert plain(f"Dear {word}, hello").obfuscated_words == (word,)


@pytest.mark.parametrize(
    "text",
    [
        "Příliš žluťoučký kůň",
        "Καλημέρα, το email σας",
        "新しいiPhoneを買いました",
        "می\u200cخواهم",
        "👨\u200d👩\u200d👧 family ❤\ufe0flove",
        "Donau\xaddampf\xadschiff",
        "5 μmol of TNFα at 10 kΩ",
        "IT-отдел купил iPhone, PDFы готовы",
        "Sale \u200c \u200c \u200c today",
    ],
)
def test_honest_writing_is_not_obfuscation(text):
    assert plain(text).obfuscated_words == ()


SPACES = "".join(filter(str.isspace, map(chr, range(0x10000))))


@given(st.lists(st.text(SPACES + "aé") | st.text(" \t\n\r\x1fa")))
def test_tidy_leaves_single_spaces_and_no_blank_line(lines):
    assert tidy(lines) == "\n".join(" ".join(line.split()) for line in lines if line.split())
