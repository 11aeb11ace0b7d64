"""The many spellings of a time derivative, rewritten with primes."""

import re

from physix.errors import InputError

_NAME = r"[A-Za-z]\w*"
_OF_TIME = r"(?:\s*\(\s*t\s*\))?"
_ORDER = r"(?:\s*(?:\^|\*\*)\s*(?:\(\d\)|\d)|\d)?"
_DT = rf"/\s*(?:d\s?t(?P<bottom>{_ORDER})|\(\s*d\s?t(?P<bracketed>{_ORDER})\s*\))(?![\w.])"
_D = rf"(?<![A-Za-z_])d(?P<top>{_ORDER})"
_OPERAND = rf"(?:(?P<bare>{_NAME}'*){_OF_TIME}|\(\s*(?P<inner>{_NAME}'*){_OF_TIME}\s*\))"

_QUOTIENT = re.compile(rf"{_D}\s*{_OPERAND}\s*{_DT}")  # d2x/dt2
_BRACKETED_TOP = re.compile(rf"(?<![\w'])\(({_D}\s*{_NAME})\)(?=\s*/\s*\(d\s?t)")  # (dx)/(dt)
_OPERATOR = re.compile(rf"{_D}\s*{_DT}\s*{_OPERAND}")  # d/dt (x)
_IDENTIFIER = re.compile(rf"\bd(2?)({_NAME}?)_?dt\1\b")  # dx_dt
_SUFFIX = re.compile(rf"\b({_NAME}?)_?((?:d?dot_?)+|double_?dot)\b")  # x_ddot
_DOT_CALL = re.compile(rf"\b(d?dot)\(\s*({_NAME})\s*\)")
_DIFF_CALL = re.compile(  # diff(x, t, 2) and x.diff(t)
    rf"\b(?:(?:diff|Derivative)\(\s*({_NAME}){_OF_TIME}\s*,|({_NAME}){_OF_TIME}\.diff\()"
    r"\s*(\()?t\s*(?:,\s*([2t])\s*)?(?(3)\))\)"
)


def with_primes(text: str) -> str:
    """`d2x/dt2 = -c*dx/dt` becomes `x'' = -c*x'`."""
    if "/" in text and ("dt" in text or "d t" in text):
        text = _BRACKETED_TOP.sub(r" \1", text)
        # Twice, for d(dx/dt)/dt.
        for _ in range(2):
            text = _OPERATOR.sub(_leibniz, _QUOTIENT.sub(_leibniz, text))
            if "dt" not in text:
                break
    if "dt" in text:
        text = _IDENTIFIER.sub(lambda m: m[2] + ("''" if m[1] else "'"), text)
    if "dot" in text:
        text = _DOT_CALL.sub(lambda m: m[2] + "'" * m[1].count("d"), text)
        text = _SUFFIX.sub(lambda m: m[0] if m[0] == "ddot" else m[1] + "'" * m[2].count("d"), text)
    if "diff" in text or "Derivative" in text:
        text = _DIFF_CALL.sub(lambda m: (m[1] or m[2]) + ("''" if m[4] else "'"), text)
    return text


def _leibniz(found: re.Match[str]) -> str:
    top = int(found["top"].strip(" ^*()") or 1)
    bottom = int((found["bottom"] or found["bracketed"] or "").strip(" ^*()") or 1)
    if top != bottom:
        raise InputError(f"The orders in '{found[0]}' disagree. Write dx/dt or d2x/dt2.")
    return " " + (found["bare"] or found["inner"]) + "'" * top
