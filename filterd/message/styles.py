"""Takes the text that CSS hides out of a page. In doubt, text counts as visible."""

import re
from contextlib import suppress
from functools import lru_cache

from turbohtml import Document, Element, SelectorSyntaxError, Text

MAX_STYLE = 2048
MAX_HIDING_RULES = 50

_ZERO = r"(?:0+\.?0*|\.0+)[a-z%]*;"
_WHITE = r"(?:white|#?fff|#?(?:f[a-f]){3}|rgb\(25\d,25\d,25\d\));"
# Each group names a way of hiding. All but "gone" are inherited, so a child may undo them.
_HIDING = re.compile(
    rf""";(?=(?P<gone>display:none; | opacity:(?:0+|0*\.0\d*);
            | (?:left|top|text-indent|margin-left):-\d{{4}})
        | (?P<flat>(?:max-)?(?:height|width):{_ZERO})
        | (?P<visibility>visibility:(?:hidden|collapse);)
        | (?P<font>font(?:-size)?:(?:{_ZERO} | (?:[01]?\.\d+|1)p[xt]; | 0?\.0\d*r?em; | 0(?:px)?/))
        | (?P<color>color:(?:transparent|rgba\(\d+,\d+,\d+,0\));)
        | (?P<white>color:{_WHITE.replace("#", "[#]")}))""",
    re.VERBOSE,
)
_RESETS = {
    "visibility": "[style*=visibility i]",
    "font": "[style*=font-size i],[style*='font:' i],[size],table,button",
    "color": "[style*=color i],[style*=background i],[color],[bgcolor],[background],a,button",
}
_PAINT = re.compile(rf";background(?:-color|-image)?:(?!{_WHITE}|transparent;|none;)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)", re.DOTALL)
_AT_RULE = re.compile(r"(@[^{};@]*+\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}?)")
_SIMPLE_SELECTOR = re.compile(r"[\w.#-]{1,100}(?:[ >]+[\w.#-]{1,100})?")


def _squeezed(style: str) -> str:
    return f";{''.join(_COMMENT.sub('', style).lower().split())};"


@lru_cache(maxsize=4096)
def _effects(style: str) -> frozenset[str]:
    """The ways in which a style hides text. A property that is set twice is in doubt."""
    style = _squeezed(style).replace("!important", "")
    found = {
        way: match[way]
        for match in _HIDING.finditer(style)
        if (way := match.lastgroup)
        and style.count(f";{match[way].partition(':')[0]}:") <= style.count(f";{match[way]}")
    }
    if found.pop("flat", None) and ";overflow:hidden;" in style:
        found["gone"] = ""
    return frozenset(found)


@lru_cache(maxsize=64)
def _hiding_rules(sheet: str) -> list[tuple[str, frozenset[str]]]:
    """The selectors that hide text on every screen."""
    pieces = _AT_RULE.split(sheet)
    rules: dict[str, str] = {}
    for block in "".join(pieces[::2]).split("}"):
        selectors, _, style = block.rpartition("{")
        if "display" in style or "font-size" in style or "visibility" in style or "opacity" in style:
            for selector in map(str.strip, selectors.rpartition(";")[2].split(",")[:MAX_HIDING_RULES]):
                rules[selector] = f"{rules.get(selector, '')};{style}"[-MAX_STYLE:]
    conditional = "".join(pieces[1::2])
    return [
        (selector, effects)
        for selector, style in rules.items()
        if (effects := _effects(style) - {"white"})
        and _SIMPLE_SELECTOR.fullmatch(selector)
        and selector not in conditional
    ][:MAX_HIDING_RULES]


def _marked(page: Document, sheet: str) -> list[tuple[Element, frozenset[str]]]:
    marked = [
        (element, effects)
        for element in page.select("[style]")
        if len(style := element.attr("style") or "") <= MAX_STYLE and (effects := _effects(style))
    ]
    for element in page.select("font[color],[hidden]:not([style*=display i])"):
        style = "display:none" if "hidden" in element.attrs else f"color:{element.attr('color')}"[:40]
        marked.append((element, _effects(style)))
    for selector, effects in _hiding_rules(sheet) if sheet else ():
        undone = ",".join(_RESETS.get(effect, "[style*=display i]") for effect in effects)
        with suppress(SelectorSyntaxError):
            marked += [(element, effects) for element in page.select(f"{selector}:not({undone})")]
    return marked


def remove_hidden(page: Document, sheet: str) -> list[str]:
    """Removes the hidden text, and returns it."""
    sheet = _COMMENT.sub("", sheet).replace("<!--", "")
    resets = {name: selector + ",[class],[id]" * (name in sheet) for name, selector in _RESETS.items()}
    hidden = []
    for element, effects in _marked(page, sheet):
        if not effects or not element.closest("html"):  # it left with an ancestor
            continue
        if "gone" in effects:
            hidden.append(_empty(element))
            element.attrs["hidden"] = ""
            continue
        for effect in sorted(effects):
            if effect != "white" or ("background" not in sheet and _is_on_white(element)):
                hidden.append(_remove_heirs(element, resets.get(effect, resets["color"])))
    return hidden


def _empty(element: Element) -> str:
    text = element.text
    element.clear()
    return text


def _is_on_white(element: Element) -> bool:
    painted = element.closest("[bgcolor],[background],[style*=background i]")
    if not painted:
        return True
    paint = painted.attr("background") or painted.attr("bgcolor") or "none"
    return not _PAINT.search(_squeezed(f"background:{paint};{painted.attr('style')}"[:MAX_STYLE]))


def _remove_heirs(element: Element, resets: str) -> str:
    """Removes the text that inherits a property. Layouts often set a font size of 0, and reset it inside."""
    if not element.select_one(resets):
        return _empty(element)
    removed, pending = [], list(reversed(element.children))
    while pending:
        node = pending.pop()
        if isinstance(node, Text):
            if not node.text.isspace():
                removed.append(node.extract().text)
        elif isinstance(node, Element) and not node.matches(resets):
            pending += reversed(node.children)
    return "".join(removed)
