"""A recursive-descent parser for one statement in plain notation.

    statement = sum "=" sum
    sum       = product {("+" | "-") product}
    product   = signed {("*" | "/") signed | power}
    signed    = ("+" | "-") signed | power
    power     = atom ["^" signed]
    atom      = number | name | function arguments | "(" sum ")" | "|" sum "|"

A derivative comes out as a name that ends in primes. A product may be implicit, as in `2 k x`.
Text that people read in two ways, such as `1/2x`, is refused with a request for brackets.
"""

import math

from physix.equations.greek import GREEK
from physix.equations.printing import quoted
from physix.equations.scope import Scope
from physix.equations.tokenizer import ambiguous, tokenize
from physix.equations.tokens import LISTED_FUNCTIONS, Token, apply_function, looks_like_symbol
from physix.equations.tree import (
    MAX_NESTING,
    PI,
    TIME,
    Call,
    Expr,
    Name,
    Number,
    names_within_limits,
    too_nested,
)
from physix.errors import InputError

_CLOSING = {"(": ")", "[": "]"}
_END = Token("end", "", adjacent=False)


def parse_statement(text: str, scope: Scope) -> tuple[Expr, Expr]:
    """The two sides of `text`."""
    return _Parser(text, scope).statement()


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        self._text = text
        self._scope = scope
        # The padding lets `_peek` look past the last token.
        self._tokens = [*tokenize(text, scope), _END, _END, _END]
        self._position = 0
        # The kind of the next token. It is read so often that it is kept at hand.
        self._kind = self._tokens[0].kind
        self._depth = 0
        # Inside |...|, a bar closes the absolute value and does not open another.
        self._in_bars = False

    def _error(self, problem: str, remedy: str) -> InputError:
        return InputError(f"{problem} in {quoted(self._text)}. {remedy}")

    def _ambiguous(self, what: str) -> InputError:
        return ambiguous(what, self._text)

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[self._position + ahead]

    def _next(self) -> Token:
        position = self._position
        self._position = position + 1
        self._kind = self._tokens[position + 1].kind
        return self._tokens[position]

    def _skip_time_argument(self) -> None:
        """Skip the three tokens of `(t)`."""
        for _ in range(3):
            self._next()

    def _expect(self, kind: str) -> None:
        token = self._next()
        if token.kind == "end" and kind != "end":
            raise self._error(f"A '{kind}' is missing", "Write the equation out in full.")
        if token.kind != kind:
            raise self._unexpected(token)

    def _unexpected(self, token: Token) -> InputError:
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
        return left, right

    def _sum(self) -> Expr:
        total = self._product()
        while self._kind in ("+", "-"):
            operator = self._next().kind
            total = Call(operator, (total, self._product()))
        return total

    def _product(self) -> Expr:
        product = self._signed()
        while True:
            kind = self._kind
            if kind in ("*", "/"):
                self._next()
                if kind == "/":
                    self._refuse_unclear_divisor(self._peek(), self._peek(1))
                product = Call(kind, (product, self._signed()))
            elif kind in ("name", "function", "(", "[") or (kind == "|" and not self._in_bars):
                # An implicit product.
                self._refuse_prose(self._peek(-1), self._peek())
                self._refuse_label()
                product = Call("*", (product, self._power()))
            else:
                return product

    def _refuse_unclear_divisor(self, first: Token, second: Token) -> None:
        """Refuse `1/2x` and `x/2π`, in which the divisor may be one token or two."""
        if first.kind not in ("number", "name") or second.kind != "name":
            return
        if first.kind == "number":
            is_unclear = second.adjacent or second.text == PI
        else:
            # `to_plain` puts a space into `x/Lω` and `x/R_{1}C`, which were written without one.
            names = (first.text, second.text)
            has_greek = any(name.split("_")[0] in GREEK for name in names)
            are_constants = not any(map(self._scope.is_varying, names))
            is_unclear = are_constants and (has_greek or "_" in first.text)
        if is_unclear:
            space = "" if second.adjacent else " "
            raise self._ambiguous(f"the '/' before '{first.text}{space}{second.text}'")

    def _refuse_label(self) -> None:
        """Refuse a final ` (2)`, which may be a factor or the equation's number."""
        if [self._peek(ahead).kind for ahead in range(4)] != ["(", "number", ")", "end"]:
            return
        number = self._peek(1).text
        if number.isdigit() and not self._peek().adjacent:
            raise self._error(
                f"'({number})' may be a label", "Leave it out, or write * for a product."
            )

    def _refuse_prose(self, *neighbours: Token) -> None:
        """Refuse a word, such as `because`, as a factor of an implicit product."""
        for token in neighbours:
            name = token.text.rstrip("'")
            if token.kind == "name" and not (name in self._scope.known or looks_like_symbol(name)):
                raise self._error(
                    f"Unknown name '{name}'",
                    "Keep words out of the equation, and write * for products.",
                )

    def _signed(self) -> Expr:
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise too_nested()
        if self._kind in ("+", "-"):
            negative = self._next().kind == "-"
            value = self._signed()
            if negative:
                value = Number(-value.value) if isinstance(value, Number) else Call("neg", (value,))
        else:
            value = self._atom()
            if self._kind == "^":
                value = self._raised(value)
        self._depth -= 1
        return value

    def _power(self) -> Expr:
        base = self._atom()
        return self._raised(base) if self._kind == "^" else base

    def _raised(self, base: Expr) -> Expr:
        """Read the `^` and the exponent after `base`. A power of an undefined `e` is `exp`."""
        self._next()
        exponent = self._signed()
        name = base.name if isinstance(base, Name) else ""
        of_time = self._kind == "(" and self._peek(1).text == TIME and self._peek(2).text == ")"
        if of_time and name != TIME and self._scope.is_varying(name):
            self._skip_time_argument()  # x^2(t)
        if name != "e" or "e" in self._scope.known:
            return Call("**", (base, exponent))
        if self._peek(-1).kind not in (")", "]") and self._may_extend(exponent):
            raise self._ambiguous("the exponent of e")  # e^-k t
        return Call("exp", (exponent,))

    def _varies(self, expr: Expr) -> bool:
        return any(map(self._scope.is_varying, names_within_limits(expr)))

    def _may_extend(self, argument: Expr) -> bool:
        """Whether a factor follows a constant `argument`, and so may be meant as part of it."""
        return self._kind in ("name", "(", "[") and not self._varies(argument)

    def _atom(self) -> Expr:
        token = self._next()
        if token.kind == "name":
            if token.text == "dt":
                raise self._error("A derivative cannot be read", "Write it as dx/dt or d2x/dt2.")
            if self._kind in _CLOSING and self._peek().adjacent:
                self._check_bracket_after(token.text)
            return Name(token.text)
        if token.kind == "number":
            value = float(token.text)
            if math.isinf(value):
                raise self._error("A number is too large", "Keep numbers below 1e308.")
            return Number(value)
        if token.kind == "function":
            return self._function(token.text)
        if token.kind in _CLOSING:
            return self._enclosed(_CLOSING[token.kind])[0]
        if token.kind == "|":
            return Call("abs", (self._enclosed("|")[0],))
        raise self._unexpected(token)

    def _enclosed(self, closing: str, *, several: bool = False) -> list[Expr]:
        """Read up to and including `closing`: one sum, or `several` with commas between them."""
        was_in_bars = self._in_bars
        self._in_bars = closing == "|"
        items = [self._sum()]
        while several and self._kind == ",":
            self._next()
            items.append(self._sum())
        self._expect(closing)
        self._in_bars = was_in_bars
        return items

    def _check_bracket_after(self, name: str) -> None:
        """Drop the `(t)` of `x(t)`, let `k(x - 2)` be a product, and refuse what is neither."""
        scope = self._scope
        first = self._peek(1)
        second = self._peek(2)
        holds_one_token = second.kind in (")", "]")
        is_variable = scope.is_varying(name) and name != TIME

        if holds_one_token and first.text == TIME:
            if not is_variable and name not in scope.defined:
                raise self._unknown_function(name)
            self._skip_time_argument()
        elif is_variable:
            is_shifted = first.text == TIME and second.kind in ("+", "-")  # x(t - 1)
            is_at_an_instant = holds_one_token and first.kind == "number"  # x(0)
            if is_shifted or is_at_an_instant:
                raise self._error(
                    f"'{name}' is taken at another time",
                    "A law may use only the present state. Write * if a product is meant.",
                )
        elif name not in scope.known:
            # f(x) or f(x, y)
            looks_like_call = (holds_one_token and first.kind == "name") or second.kind == ","
            if looks_like_call or not looks_like_symbol(name):
                raise self._unknown_function(name)

    def _unknown_function(self, name: str) -> InputError:
        return self._error(
            f"Unknown function '{name}'",
            f"Write * if a product is meant, or use one of: {LISTED_FUNCTIONS}.",
        )

    def _function(self, name: str) -> Expr:
        exponent = None
        if self._kind == "^":  # sin^2(x)
            self._next()
            exponent = self._signed()
        if self._kind in _CLOSING:
            opening = self._next()
            arguments = self._enclosed(_CLOSING[opening.kind], several=True)
            # `\cos \frac{\pi}{2} t` arrives as `cos (pi/2) t`, where t may be inside the cosine.
            is_spaced = not opening.adjacent and name != "sqrt" and len(arguments) == 1
            if is_spaced and self._may_extend(arguments[0]):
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
        if self._kind not in ("number", "name", "|"):
            raise self._error(f"'{function}' has no argument", f"Write {function}(...).")
        varies = self._scope.is_varying(self._peek().text) or self._kind == "|"
        argument = self._signed()
        while not varies and function != "sqrt" and self._kind == "name":
            varies = self._scope.is_varying(self._peek().text)
            argument = Call("*", (argument, self._power()))

        following = self._peek()
        operator_after_constant = following.kind in ("*", "/") and not varies  # sin 2*x
        divided_by_number = following.kind == "/" and self._peek(1).kind == "number"  # sin x/2
        # cos ω(t - 1). After a root, a space ends the argument: √2 x.
        factor_follows = self._may_extend(argument) and (following.adjacent or function != "sqrt")
        if operator_after_constant or divided_by_number or factor_follows:
            raise self._ambiguous(f"the argument of '{function}'")
        return argument
