"""Turns a meta rule's expression into a condition. Raises ValueError if it cannot."""

import ast
import math
import re

from filterd_plugins.rules.spamassassin.patterns import When


def convert_meta(expression: str) -> When:
    # With ~ for !, Python's operators bind as Perl's do. The tree is only read, never run.
    python = re.sub(r"!(?!=)", "~", expression).replace("&&", " and ").replace("||", " or ")
    try:
        return _condition(ast.parse(python.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("its expression cannot be read") from None


def _condition(node: ast.expr) -> When:
    match node:
        case ast.Name(name):
            return {"rule": name}
        case ast.UnaryOp(ast.Invert(), operand):
            return {"not": _condition(operand)}
        case ast.BoolOp(operator, operands):
            return {"all" if isinstance(operator, ast.And) else "any": [*map(_condition, operands)]}
        case ast.BinOp(op=ast.Add()):
            return {"any": _terms(node)}
        case ast.Compare(total, [comparison], [ast.Constant(int(limit) | float(limit))]):
            return _compared(_terms(total), comparison, limit)
    raise ValueError("it does more arithmetic than counting the rules that hit")


def _terms(node: ast.expr) -> list[When]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _terms(node.left) + _terms(node.right)
    return [_condition(node)]


def _compared(terms: list[When], comparison: ast.cmpop, limit: float) -> When:
    def at_least(count: int) -> When:
        if not 1 <= count <= len(terms):
            raise ValueError("it counts how often one rule hits")
        return {"at_least": count, "of": terms}

    reached, passed = math.ceil(limit), math.floor(limit) + 1
    match comparison:
        case ast.Gt() | ast.GtE():
            return at_least(passed if isinstance(comparison, ast.Gt) else reached)
        case ast.Lt() | ast.LtE():
            return {"not": at_least(reached if isinstance(comparison, ast.Lt) else passed)}
        case ast.Eq():
            lowest = at_least(reached) if reached else {}
            return lowest if reached == len(terms) else {**lowest, "not": at_least(passed)}
    raise ValueError("its comparison is not known")
