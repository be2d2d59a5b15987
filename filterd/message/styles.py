"""Takes the text that CSS hides out of a page. In doubt, text counts as visible."""

import re
from contextlib import suppress
from functools import lru_cache

from turbohtml import Document, Element, SelectorSyntaxError, Text

MAX_HIDING_RULES = 50

_ZERO = r"(?:0+\.?0*|\.0+)[a-z%]*;"
# These match a style as `_declarations` writes it.
_GONE = re.compile(
    rf";(?:display:none;|opacity:(?:0+;|0*\.0\d*;)|(?:left|top|text-indent|margin-left):-\d{{4}}"
    rf"|(?:max-)?(?:height|width):{_ZERO}(?=.*overflow:hidden;))"
)
_INHERITED = {
    "visibility": re.compile(r";visibility:(?:hidden|collapse);"),
    "font": re.compile(rf";font(?:-size)?:(?:{_ZERO}|(?:[01]?\.\d+|1)p[xt];|0?\.0\d*r?em;|0(?:px)?/)"),
    "color": re.compile(r";color:(?:transparent|rgba\(\d+,\d+,\d+,0\));"),
}
_WHITE = r"(?:white|#?fff|#?(?:f[a-f]){3}|rgb\(25\d,25\d,25\d\))"
_WHITE_TEXT = re.compile(rf";color:{_WHITE};")
_BACKGROUND = re.compile(rf";background[\w-]*:(?!{_WHITE};|transparent;|none;)")
_OWN_LOOK = {"visibility": (), "font": ("table", "button"), "color": ("a", "button")}
_SIMPLE_SELECTOR = re.compile(r"[\w.#-]{1,100}(?:[ >]+[\w.#-]{1,100})?")
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)", re.DOTALL)


def _declarations(style: str) -> str:
    """Each property's winning value, with no space or comment, and overflow last."""
    style = "".join(_COMMENT.sub("", style).lower().split())
    pairs = [declaration.partition(":") for declaration in style.split(";")]
    values = {name: value for name, _, value in pairs}
    values |= {name: value.removesuffix("!important") for name, _, value in pairs if "!" in value}
    overflow = values.pop("overflow", "")
    return "".join([f";{name}:{value}" for name, value in values.items()]) + f";overflow:{overflow};"


@lru_cache(maxsize=4096)
def _effects(style: str) -> tuple[str, ...]:
    """How a style hides text: "gone", "white", or by the properties that children inherit."""
    style = _declarations(style)
    tests = {"gone": _GONE, "white": _WHITE_TEXT, **_INHERITED}
    return tuple([effect for effect, test in tests.items() if test.search(style)])


def _style(element: Element) -> str:
    return _clipped(element.attr("style") or "")


def _clipped(style: str) -> str:
    return style if len(style) < 1024 else "".join(style.split())[-1024:]


def hiding_rules(sheet: str) -> list[tuple[str, tuple[str, ...]]]:
    """A style sheet's selectors that hide text on every screen, with their effects."""
    rules: dict[str, str] = {}
    conditional: dict[str, str] = {}
    depth = 0
    for block in _COMMENT.sub("", sheet).replace("<!--", "").split("}"):
        *openers, style = block.split("{")
        depth = max(depth + len(openers) - 1, 0)
        for selector in openers[-1].rpartition(";")[2].split(",")[:MAX_HIDING_RULES] if openers else ():
            found, selector = conditional if depth else rules, selector.strip()
            found[selector] = f"{found.get(selector, '')};{style}"[-1024:]
    hiding = [
        (selector, effects)
        for selector, style in rules.items()
        if (effects := tuple(effect for effect in _effects(style) if effect != "white"))
        and _SIMPLE_SELECTOR.fullmatch(selector)
        and selector not in conditional
    ]
    return hiding[:MAX_HIDING_RULES]


def remove_hidden(page: Document, sheet: str) -> list[str]:
    """Removes the hidden text, and returns it."""
    marked = [(node, found) for node in page.select("[style]") if (found := _effects(_style(node)))]
    marked += [(node, ("gone",)) for node in page.select("[hidden]") if "display" not in _style(node)]
    for node in page.select("font[color]"):
        if found := _effects("color:" + (node.attr("color") or "")[:30]):
            marked.append((node, found))
    for selector, effects in hiding_rules(sheet) if sheet else ():
        with suppress(SelectorSyntaxError):
            marked += [(node, effects) for node in page.select(selector) if not _overrides(node, effects)]
    hidden = []
    for element, effects in marked:
        if "gone" in effects:
            hidden.append(element.text)
            element.clear()
            element.attrs["hidden"] = ""
            continue
        for effect in effects:
            if effect != "white" or _on_white(element, sheet):
                hidden.append(_remove_heirs(element, "color" if effect == "white" else effect, sheet))
    return hidden


def _overrides(element: Element, effects: tuple[str, ...]) -> bool:
    style = _style(element).lower()
    return any(("display" if effect == "gone" else effect) in style for effect in effects)


def _on_white(element: Element, sheet: str) -> bool:
    if "background" in sheet:
        return False
    painted = element.closest("[bgcolor], [background], [style*=background i]")
    if not painted:
        return True
    paint = f"background:{painted.attr('background') or painted.attr('bgcolor') or 'none'};{_style(painted)}"
    return not _BACKGROUND.search(_declarations(paint))


def _remove_heirs(element: Element, inherited: str, sheet: str) -> str:
    """Removes the text that inherits a property. Layouts often set a font size of 0, and reset it inside."""
    removed, pending = [], list(element.children)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Text):
            if not node.text.isspace():
                removed.append(node.extract().text)
        elif isinstance(node, Element) and not _may_reset(node, inherited, sheet):
            pending += list(node.children)[::-1]
    return "".join(removed)


def _may_reset(element: Element, inherited: str, sheet: str) -> bool:
    attributes = element.attrs
    return (
        element.tag in _OWN_LOOK[inherited]
        or inherited in _style(element).lower()
        or any(name in attributes for name in ("color", "size", "bgcolor"))
        or (("class" in attributes or "id" in attributes) and inherited in sheet)
    )
