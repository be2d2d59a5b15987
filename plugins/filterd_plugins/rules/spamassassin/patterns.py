"""Turns a header, body, rawbody or uri rule into a condition. Raises ValueError if it cannot."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

When = dict[str, Any]
_PERL = re.compile(r"(?:m(?=\W)|(?=/))(\S)(.*)([^\w\s])([a-z]*)", re.DOTALL)
_HEADER_RULE = re.compile(r"([^\s:=!]+)((?::\w+)*)\s*([=!])~\s*(.*?)(?:\s+\[if-unset:\s*(.*)])?")
_TOKEN = re.compile(r"\\.|\[\^?]?(?:\[:\w+:]|\\.|[^]\\])*]|\(\?<?[=!]|.", re.DOTALL)
_BYTE = r"\\x[89a-fA-F][0-9a-fA-F]"
_UTF8 = re.compile(rf"((?:{_BYTE}|\[{_BYTE}])+?)(?:\[((?:{_BYTE}|-){{2,}})]|(?!{_BYTE}|\[{_BYTE}))")
_FIELDS = {"body": ["body", "hidden_text"], "rawbody": ["html", "text"], "uri": ["url"]}
_MAILBOXES = {"from": "from", "to": "to", "cc": "cc", "reply-to": "reply_to"}
_PSEUDO_HEADERS = {
    "ALL": ["headers"],
    "EnvelopeFrom": ["envelope.sender"],
    "ToCc": ["header.to", "header.cc"],
    "MESSAGEID": ["header.message-id", "header.resent-message-id", "header.x-message-id"],
}


def any_of(conditions: list[When]) -> When:
    return conditions[0] if len(conditions) == 1 else {"any": conditions}


def convert_pattern_rule(kind: str, definition: str, tags: Mapping[str, str]) -> When:
    """`tags` are those of the ReplaceTags plugin, if the rule uses them."""
    if definition.startswith("eval:"):
        raise ValueError("it calls Perl code")
    if kind != "header":
        return _content_rule(kind, *_pattern(definition, tags))
    if definition.startswith("exists:"):
        return any_of([{field: {"exists": True}} for field in _header_fields(definition[7:].strip(), "")])
    if not (rule := _HEADER_RULE.fullmatch(definition)):
        raise ValueError("expected 'Header =~ /pattern/'")
    fields, (flags, pattern) = _header_fields(rule[1], rule[2]), _pattern(rule[4], tags)
    if fields == ["header.received"] and pattern.startswith("^") and "m" not in flags:
        fields = ["header.received.first"]  # SpamAssassin joins the values of a repeated header
    options = [_matching(field, flags, pattern) for field in fields]
    with suppress(re.error, FutureWarning):  # a missing header is tested as empty text
        if re.search(
            flags.replace("(?-i)", "") + pattern, rule[5] or "", 0 if "-i" in flags else re.IGNORECASE
        ):
            options.append({"not": [{field: {"exists": True}} for field in fields]})
    return any_of(options) if rule[3] == "=" else {"not": options}


def _content_rule(kind: str, flags: str, pattern: str) -> When:
    if kind == "uri" and pattern.startswith("^mailto"):
        raise ValueError("mail addresses are not among the URLs: test 'html' or 'text'")
    if kind == "body" and (pattern.startswith("^") or re.search(r"(?<!\\)\$$", pattern)):
        # Its anchors are the ends of a paragraph, and a line is nearest to that.
        return any_of([_matching(field, f"{flags}(?m)", pattern) for field in ("subject", "text")])
    return any_of([_matching(field, flags, pattern) for field in _FIELDS[kind]])


def _header_fields(name: str, modifiers: str) -> list[str]:
    if name in _PSEUDO_HEADERS and (modifiers in ("", ":raw") or name == "EnvelopeFrom"):
        return _PSEUDO_HEADERS[name]
    name = name.lower()
    if name.startswith(("x-spam-relays-", "all-", "x-languages", "x-relay-countr", "x-asn")):
        raise ValueError("it tests a header that only SpamAssassin computes")
    if modifiers in ("", ":raw"):
        return [f"{'raw_' if modifiers else ''}header.{name}"]
    part = {":addr": "address", ":name": "name", ":host": "domain", ":domain": "registered_domain"}
    boxes = ["to", "cc"] if name == "tocc" else [_MAILBOXES.get(name, "")]
    if modifiers not in part or not boxes[0]:
        raise ValueError(f"no field stands for '{name}{modifiers}'")
    return [f"{box}.{part[modifiers]}" for box in boxes]


def _pattern(written: str, tags: Mapping[str, str]) -> tuple[str, str]:
    """The flags and the pattern in /pattern/flags."""
    if not (perl := _PERL.fullmatch(written)):
        raise ValueError("expected a pattern between slashes")
    pattern = _with_tags(perl[2], tags) if tags else perl[2]
    if "%{" in pattern:
        raise ValueError("it uses text that another rule captured")
    # SpamAssassin matches the bytes of UTF-8, and filterd its characters.
    pattern = _UTF8.sub(_as_characters, pattern)
    pattern = re.sub(r"(\\x(?:80|7f)|\\200)-(?:\\xff|\\377)", r"\1-\\x{fffff}", pattern, flags=re.IGNORECASE)
    pattern = re.sub(r"[\x00-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", pattern)
    switches = "".join(flag for flag in "msx" if flag in perl[4])
    return ("" if "i" in perl[4] else "(?-i)") + (f"(?{switches})" if switches else ""), pattern


def _as_characters(match: re.Match[str]) -> str:
    def decoded(escapes: str) -> str:
        text = bytes.fromhex(re.sub(r"\\x|[][]", "", escapes)).decode()
        return "".join(char if char.isalpha() else f"\\x{{{ord(char):x}}}" for char in text)

    try:
        if not match[2]:
            return decoded(match[1])
        return "[" + re.sub(_BYTE, lambda last: decoded(match[1] + last[0]), match[2]) + "]"
    except UnicodeDecodeError:
        return match[0]


def _with_tags(pattern: str, tags: Mapping[str, str]) -> str:
    around = {
        kind: tags.get(f"{kind} {name}", "")
        for kind, name in re.findall(r"<(pre|post|inter) (\w+)>", pattern)
    }
    pattern = re.sub(r"<(?:pre|post|inter) \w+>", "", pattern)

    def expand(tag: re.Match[str]) -> str:
        if (text := tags.get(f"tag {tag[1]}")) is None:
            return tag[0]
        return (
            around.get("pre", "")
            + text
            + around.get("post", "")
            + (around.get("inter", "") if tag[2] else "")
        )

    for _ in range(5):  # tags may hold tags
        if len(pattern) < 100_000:
            pattern, around = re.sub(r"<(\w+)>(?=(<\w+>)?)", expand, pattern), {}
    return pattern


def _outer_pieces(pattern: str) -> Iterator[str]:
    """Each whole group, and each token outside of groups."""
    depth, piece = 0, ""
    for token in _TOKEN.findall(pattern):
        depth += (token[0] == "(") - (token == ")")
        piece += token
        if depth <= 0:
            yield piece
            piece = ""
    yield piece


def _matching(field: str, flags: str, pattern: str) -> When:
    """A look-around outside any group becomes a test of its own, of the text before or after it with it."""
    pieces = list(_outer_pieces(pattern))
    looks = {
        at: look for at, piece in enumerate(pieces) if (look := re.fullmatch(r"\(\?(<?)([=!])(.*)\)", piece))
    }
    if not looks or "|" in pieces:
        return {field: {"matches": flags + pattern}}
    plain = ["" if at in looks else piece for at, piece in enumerate(pieces)]
    tests: list[When] = [{field: {"matches": flags + rest}}] if (rest := "".join(plain)) != "^" else []
    for at, look in looks.items():
        if look[2] == "=" and not pattern.startswith("^"):
            if look[1] or not "".join(plain[at:]).startswith(look[3]):
                raise ValueError("without its look-around, which needs backtracking, it would hit more mail")
            continue  # it only repeats what follows
        joined = f"(?:{look[3]}){''.join(plain[at:])}" if look[1] else f"{''.join(plain[:at])}(?:{look[3]})"
        test = {field: {"matches": flags + joined}}
        tests.append(test if look[2] == "=" else {"not": test})
    return {"same_url" if field == "url" else "all": tests}
