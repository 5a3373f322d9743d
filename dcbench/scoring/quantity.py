"""Reading the one number that an answer states, exactly."""

import re
from fractions import Fraction
from typing import NamedTuple


class Quantity(NamedTuple):
    value: Fraction
    unit: str


_DECIMAL = r"(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,100}|\d{1,400})(?:\.\d{1,400})?|\.\d{1,400})"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?) ?[€£¥₹]? ?"
    rf"(?:(?:(?P<whole>\d{{1,400}})(?: |(?= ?\() ?))?\(?(?P<top>-?{_DECIMAL}) ?/ ?(?P<bottom>{_DECIMAL})\)?"
    rf"|10\^\(?(?P<power>[-+]?\d{{1,3}})\)?"
    rf"|(?P<decimal>{_DECIMAL})(?:(?:[eE]| ?[*x] ?10\^\(?)(?P<exponent>[-+]?\d{{1,3}})\)?)?)"
    rf"(?!\d)(?P<unit>.*)",
    re.DOTALL,
)
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_UNIT = re.compile(r"(?:(?:[^\W\d]|[%°€£¥₹])(?:\^-?\d)?|[ ,.'-]|(?<=[^\W\d]) ?[/*]|/(?=[^\W\d]))*")
# After a number, these make it another number, or no longer one number.
_NO_UNIT = re.compile(
    r"π|^[ijkxyzne]$|^[*,-]|^(?:pi|squared|cubed|factorial|dozen)\b"
    r"|\b(?:or|not|wrong|incorrect|too|fails)\b"
)
_BEFORE_NUMBER = re.compile(r"(?:[^\W\d]|[ ,'~#\"]|-(?=[^\W\d]))*")
_QUALIFIER = re.compile(
    r"\b(?:not|no|never|than|least|most|over|under|above|below|up to|half|twice)\b"
    r"|\b(?:root|sqrt|log|ln|sin|cos|tan)\b|n't|cannot|π",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\b(?:negative|minus) (?=\d)", re.IGNORECASE)

_CLAUSE_END = re.compile(
    r"\n|(?<=[^\d\s][.!])\s|(?<=\d\.)\s|;| - (?=[a-z]{3})"
    r"|(?<= )\((?=[^()]*[a-z]{2})|(?<=\d) \((?=[^()]*[+*=-])"
    r"|,? (?=(?:because|since|which|where|i\.e|so|thus|therefore|hence)\b)"
    r"| (?=mod(?:ulo)? \d+$)|, (?=(?:not|as|with|from|we|the answer|the final answer)\b)",
    re.IGNORECASE,
)
_CONCLUDES = re.compile(r"^(?:so|thus|therefore|hence)\b|\banswer(?: is\b|:)", re.IGNORECASE)
_HEDGES = re.compile(r"(?:or|maybe|perhaps|possibly|alternatively|actually|wait)\b", re.IGNORECASE)
_GIVES_REASON = re.compile(r"(?:because|since|where|with|as)\b", re.IGNORECASE)
_NEXT_ITEM = re.compile(r"(?<=\d)(?:,? or|,? and|,) ")
_OR = re.compile(r"\d,? or\b")
_STATES = re.compile(
    r"(?<![<>!])[=≈≡→]|(?<!\d):|:(?!\d)|\b(?:is|are|was|equals|(?<!not )(?<!n't )be)\b", re.IGNORECASE
)
_CONDITION = re.compile(r"(?<=\d),? (?:[a-z]+ed )?(?:at|when|for) \w+ ?= ?[\d./-]+$")
_DIGIT = re.compile(r"\d")


def read_quantity(text: str) -> Quantity | None:
    """Plain text that is one number and, at most, its unit."""
    found = _QUANTITY.fullmatch(text)
    if not found:
        return None
    unit = found["unit"].strip()
    if not _UNIT.fullmatch(unit) or _NO_UNIT.search(unit):
        return None
    if found["bottom"]:
        if not (bottom := _fraction(found["bottom"])):
            return None
        value = int(found["whole"] or 0) + _fraction(found["top"]) / bottom
    else:
        value = _fraction(found["decimal"] or "1")
        if exponent := found["exponent"] or found["power"]:
            value *= Fraction(10) ** int(exponent)
    scale, _, rest = unit.partition(" ")
    if scale.lower() in _SCALES:
        value, unit = value * _SCALES[scale.lower()], rest
    return Quantity(-value if found["sign"] == "-" else value, unit)


def stated_number(text: str) -> Fraction | None:
    """The number that plain text gives as its answer; None if it gives none, or several."""
    pieces = _CLAUSE_END.split(_CONDITION.sub("", text))
    clauses = [clause.strip(" .,") for clause in pieces if _DIGIT.search(clause)]
    if not clauses:
        return None
    main = _main_clause([clause for clause in clauses if not _is_aside(clause)] or clauses)
    value = _number_in(main)
    for clause in clauses:
        is_rival = clause is not main and (
            _HEDGES.match(clause) or _is_bare(clause) or _same_subject(clause, main)
        )
        if is_rival and _number_in(clause.rstrip(")")) != value:
            return None
    return value


def _is_aside(clause: str) -> bool:
    """A reason, or a remark in brackets that draws no conclusion. Splitting took its opening bracket."""
    is_bracketed = clause.count(")") > clause.count("(")
    return bool(_GIVES_REASON.match(clause)) or (is_bracketed and not _CONCLUDES.search(clause))


def _main_clause(clauses: list[str]) -> str:
    """A number on its own, else the conclusion, else the end of a calculation, else the opening."""
    if len(clauses) == 1 or _is_bare(clauses[0]):
        return clauses[0]
    conclusions = [clause for clause in clauses if _CONCLUDES.search(clause)]
    if _is_bare(clauses[-1]) or (not conclusions and all("=" in clause for clause in clauses)):
        return clauses[-1]
    return conclusions[-1] if conclusions else clauses[0]


def _is_bare(clause: str) -> bool:
    quantity = read_quantity(clause)
    return quantity is not None and " " not in quantity.unit


def _same_subject(one: str, other: str) -> bool:
    return "=" in one and one.partition("=")[0] == other.partition("=")[0]


def _number_in(clause: str) -> Fraction | None:
    if _OR.search(clause) or sum("=" in item for item in _NEXT_ITEM.split(clause)) > 1:
        return None
    parts = [part.strip() for part in _STATES.split(_NEGATIVE.sub("-", clause))]
    while not _DIGIT.search(parts[-1]):  # "73 is the answer"
        if _NO_UNIT.search(parts.pop()):
            return None
    value = _number_after_words(parts[-1])
    if value is None and "=" in clause and _is_bare(parts[0]):  # "73 = 70 + 3"
        return _number_after_words(parts[0])
    return value


def _number_after_words(part: str) -> Fraction | None:
    if part[0] + part[-1] in ("()", "[]", "<>") and _is_bare(part[1:-1]):
        part = part[1:-1]
    words = _BEFORE_NUMBER.match(part)
    prefix = words[0] if words else ""
    if _QUALIFIER.search(prefix) or prefix[-1:].isalpha():
        return None
    quantity = read_quantity(part[len(prefix) :])
    return quantity.value if quantity else None


def _fraction(decimal: str) -> Fraction:
    whole, _, places = decimal.replace(",", "").partition(".")
    return Fraction(int(whole + places), 10 ** len(places))


def spell(value: Fraction) -> str:
    """A decimal where one is exact, else a fraction in lowest terms."""
    if value.denominator == 1 or 10**30 % value.denominator:
        return str(value)
    whole, places = divmod(abs(value.numerator) * 10**30 // value.denominator, 10**30)
    return f"{'-' if value < 0 else ''}{whole}.{places:030d}".rstrip("0")
