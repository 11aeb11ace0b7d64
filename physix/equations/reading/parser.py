"""A recursive-descent parser for one statement in plain notation.

    statement = sum "=" sum
    sum       = product {("+" | "-") product}
    product   = signed {("*" | "/") signed | power}
    signed    = ("+" | "-") signed | power
    power     = atom ["^" signed]
    atom      = number | name | function arguments | "(" sum ")" | "|" sum "|"

A derivative comes out as a name that ends in primes.
"""

import math
import re
from typing import NamedTuple

from physix.equations.reading.functions import FUNCTIONS, LISTED_FUNCTIONS, apply_function
from physix.equations.reading.limits import MAX_NESTING, check_size, too_nested
from physix.equations.reading.notation import GREEK
from physix.equations.reading.vocabulary import Vocabulary, looks_like_symbol
from physix.equations.tree import PI, TIME, Call, Expr, Name, Number, names_in
from physix.errors import InputError

_TOKEN = re.compile(
    r"(\s*)(?:((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([A-Za-z]\w*'*)|(\*\*|\S))", re.ASCII
)
_CLOSING = {"(": ")", "[": "]"}


class _Token(NamedTuple):
    kind: str
    """`number`, `name`, `function`, `end`, or the sign itself."""
    text: str
    glued: bool
    """No space lies before it."""


_END = _Token("end", "", False)


def quoted(text: str, limit: int = 80) -> str:
    text = " ".join(text.split())
    return f"'{text if len(text) <= limit else text[: limit - 3] + '...'}'"


def parse_statement(text: str, vocabulary: Vocabulary) -> tuple[Expr, Expr]:
    """The two sides of `text`."""
    return _Parser(text, vocabulary).statement()


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._text = text
        self._vocabulary = vocabulary
        self._tokens = [*self._tokenize(), _END, _END, _END]
        self._at = 0
        self._depth = 0
        self._in_bars = False

    def _error(self, problem: str, remedy: str) -> InputError:
        return InputError(f"{problem} in {quoted(self._text)}. {remedy}")

    def _ambiguous(self, what: str) -> InputError:
        return self._error(f"It is unclear how far {what} reaches", "Add brackets.")

    def _tokenize(self) -> list[_Token]:
        found = _TOKEN.findall(self._text)
        signs = ["", *("^" if sign == "**" else sign for *_, sign in found), ""]
        tokens = []
        for index, (space, number, name, _) in enumerate(found):
            before, sign, after = signs[index : index + 3]
            if name:
                negated_exponent = before == "-" and signs[index - 1] == "^"
                tokens += self._names(name, not space, "^" if negated_exponent else before, after)
            else:
                tokens.append(_Token(sign or "number", sign or number, not space))
        return tokens

    def _names(self, spelling: str, glued: bool, before: str, after: str) -> list[_Token]:
        beside_operator = before in ("*", "/", "^") or after == "*"
        names = self._vocabulary.resolve(spelling, beside_operator=beside_operator)
        unknown = spelling not in self._vocabulary.known
        if unknown and spelling[1:] == "e" and re.search(rf"{spelling}\^\(?-", self._text):
            names = list(spelling)  # Ae^(-t)
        tokens = [
            _Token("function" if name in FUNCTIONS else "name", name, glued or index > 0)
            for index, name in enumerate(names)
        ]
        if len(names) == 1 or before not in ("/", "^"):
            return tokens
        if before == "^" or after == "^" or any(map(self._vocabulary.is_varying, names)):
            raise self._ambiguous(f"the '{before}' before '{spelling}'")
        return [_Token("(", "(", False), *tokens, _Token(")", ")", True)]  # V/RC

    def _peek(self, ahead: int = 0) -> _Token:
        return self._tokens[self._at + ahead]

    def _next(self) -> _Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _expect(self, kind: str) -> None:
        token = self._next()
        if token.kind == "end" and kind != "end":
            raise self._error(f"A '{kind}' is missing", "Write the equation out in full.")
        if token.kind != kind:
            raise self._unexpected(token)

    def _unexpected(self, token: _Token) -> InputError:
        if token.kind == "end":
            return self._error("The expression stops short", "Write it out in full.")
        if token.kind == "=":
            return self._error("Unexpected '='", "Give each equation one '=', and end it with ';'.")
        return self._error(
            f"Unexpected '{token.text}'", "Use only numbers, names, + - * / ^ and functions."
        )

    def statement(self) -> tuple[Expr, Expr]:
        left = self._sum()
        self._expect("=")
        right = self._sum()
        self._expect("end")
        return check_size(left), check_size(right)

    def _sum(self) -> Expr:
        total = self._product()
        while self._peek().kind in ("+", "-"):
            total = Call(self._next().kind, (total, self._product()))
        return total

    def _product(self) -> Expr:
        product = self._signed()
        while True:
            kind = self._peek().kind
            if kind in ("*", "/"):
                self._next()
                if kind == "/":
                    self._check_divisor(self._peek(), self._peek(1))
                product = Call(kind, (product, self._signed()))
            elif kind in ("name", "function", "(", "[") or (kind == "|" and not self._in_bars):
                self._refuse_prose(self._peek(-1), self._peek())
                self._refuse_label()
                product = Call("*", (product, self._power()))
            else:
                return product

    def _check_divisor(self, first: _Token, second: _Token) -> None:
        if first.kind not in ("number", "name") or second.kind != "name":
            return
        if first.kind == "number":
            unclear = second.glued or second.text == PI
        else:  # Spelling out `x/Lω` or `x/R_{1}C` has put a space into the divisor.
            names = (first.text, second.text)
            spelled_out = "_" in first.text or any(n.split("_")[0] in GREEK for n in names)
            unclear = spelled_out and not any(map(self._vocabulary.is_varying, names))
        if unclear:
            divisor = first.text + " " * (not second.glued) + second.text
            raise self._ambiguous(f"the '/' before '{divisor}'")

    def _refuse_label(self) -> None:
        rest = [self._peek(ahead) for ahead in range(4)]
        bracketed = [token.kind for token in rest] == ["(", "number", ")", "end"]
        if bracketed and rest[1].text.isdigit() and not rest[0].glued:
            raise self._error(
                f"'({rest[1].text})' may be a label", "Leave it out, or write * for a product."
            )

    def _refuse_prose(self, *neighbours: _Token) -> None:
        for token in neighbours:
            name = token.text.rstrip("'")
            if token.kind == "name" and not (
                name in self._vocabulary.known or looks_like_symbol(name)
            ):
                raise self._error(
                    f"Unknown name '{name}'",
                    "Keep words out of the equation, and write * for products.",
                )

    def _signed(self) -> Expr:
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise too_nested()
        if self._peek().kind in ("+", "-"):
            negative = self._next().kind == "-"
            value = self._signed()
            if negative:
                value = Number(-value.value) if isinstance(value, Number) else Call("neg", (value,))
        else:
            value = self._power()
        self._depth -= 1
        return value

    def _power(self) -> Expr:
        base = self._atom()
        if self._peek().kind != "^":
            return base
        self._next()
        exponent = self._signed()
        is_state = isinstance(base, Name) and base.name != TIME and self._varies(base)
        if is_state and [self._peek(ahead).text for ahead in range(3)] == ["(", TIME, ")"]:
            self._at += 3  # x^2(t)
        if base != Name("e") or "e" in self._vocabulary.known:
            return Call("**", (base, exponent))
        if self._peek(-1).kind not in (")", "]") and self._may_go_on(exponent):
            raise self._ambiguous("the exponent of e")
        return Call("exp", (exponent,))

    def _varies(self, expr: Expr) -> bool:
        return any(map(self._vocabulary.is_varying, names_in(expr)))

    def _may_go_on(self, argument: Expr) -> bool:
        """Whether a factor follows a constant `argument`, and so may be meant as part of it."""
        return self._peek().kind in ("name", "(", "[") and not self._varies(argument)

    def _atom(self) -> Expr:
        token = self._next()
        if token.kind == "number":
            if math.isinf(value := float(token.text)):
                raise self._error("A number is too large", "Keep numbers below 1e308.")
            return Number(value)
        if token.kind == "name":
            return self._name(token.text)
        if token.kind == "function":
            return self._function(token.text)
        if token.kind in _CLOSING:
            return self._enclosed(_CLOSING[token.kind])[0]
        if token.kind == "|":
            return Call("abs", (self._enclosed("|")[0],))
        raise self._unexpected(token)

    def _enclosed(self, closing: str, *, several: bool = False) -> list[Expr]:
        outer, self._in_bars = self._in_bars, closing == "|"
        items = [self._sum()]
        while several and self._peek().kind == ",":
            self._next()
            items.append(self._sum())
        self._expect(closing)
        self._in_bars = outer
        return items

    def _name(self, name: str) -> Expr:
        if name == "dt":
            raise self._error("A derivative cannot be read", "Write it as dx/dt or d2x/dt2.")
        if self._peek().kind in _CLOSING and self._peek().glued:
            self._bracket_after(name)
        return Name(name)

    def _bracket_after(self, name: str) -> None:
        """Drop the `(t)` of `x(t)`, let `k(x - 2)` be a product, and refuse what is neither."""
        vocabulary, first, second = self._vocabulary, self._peek(1), self._peek(2)
        alone = second.kind in (")", "]")
        varying = vocabulary.is_varying(name) and name != TIME
        if first.text == TIME and alone and (varying or name in vocabulary.defined):
            self._at += 3
        elif varying and (
            (first.text == TIME and second.kind in "+-") or (alone and first.kind == "number")
        ):
            raise self._error(
                f"'{name}' is taken at another time",
                "A law may use only the present state. Write * if a product is meant.",
            )
        elif (alone and first.text == TIME) or (
            not varying
            and name not in vocabulary.known
            and (
                not looks_like_symbol(name)
                or (alone and first.kind == "name")
                or second.kind == ","
            )
        ):
            raise self._error(
                f"Unknown function '{name}'",
                f"Write * if a product is meant, or use one of: {LISTED_FUNCTIONS}.",
            )

    def _function(self, name: str) -> Expr:
        exponent = None
        if self._peek().kind == "^":  # sin^2(x)
            self._next()
            exponent = self._signed()
        if self._peek().kind in _CLOSING:
            opening = self._next()
            arguments = self._enclosed(_CLOSING[opening.kind], several=True)
            # What `\cos \frac{\pi}{2} t` becomes.
            spaced = not opening.glued and name != "sqrt" and len(arguments) == 1
            if spaced and self._may_go_on(arguments[0]):
                raise self._ambiguous(f"the argument of '{name}'")
        else:
            arguments = [self._bare_argument(name)]
        if exponent == Number(-1):
            if name not in ("sin", "cos", "tan"):
                raise self._error(f"'{name}^-1' is unclear", f"Write 1/{name}(...).")
            return apply_function(f"a{name}", arguments)
        value = apply_function(name, arguments)
        return value if exponent is None else Call("**", (value, exponent))

    def _bare_argument(self, function: str) -> Expr:
        """The `omega t` of `cos omega t`: factors up to the first one that varies."""
        if self._peek().kind not in ("number", "name", "|"):
            raise self._error(f"'{function}' has no argument", f"Write {function}(...).")
        varies = self._vocabulary.is_varying(self._peek().text) or self._peek().kind == "|"
        argument = self._signed()
        while not varies and function != "sqrt" and self._peek().kind == "name":
            varies = self._vocabulary.is_varying(self._peek().text)
            argument = Call("*", (argument, self._power()))
        following = self._peek()
        if (
            (following.kind in ("*", "/") and not varies)
            or (following.kind == "/" and self._peek(1).kind == "number")
            or (self._may_go_on(argument) and (following.glued or function != "sqrt"))
        ):
            raise self._ambiguous(f"the argument of '{function}'")
        return argument
