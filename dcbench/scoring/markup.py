"""Taking Markdown, LaTeX and typography off an answer, leaving what it says."""

import re
import unicodedata

_FENCE = re.compile(r"```(?:[a-z]{1,12}(?=\r?\n))?|`")
# The look-arounds tell bold from the powers in 2**3**2.
_BOLD = re.compile(r"(?<![\w)*])(\*\*\*?|__)(?=[^\s*])(.{1,500}?)(?<=[^\s*])\1(?![\d(])")
_HTML = re.compile(r"</?(?:b|i|em|strong|code|p|br|u)\s?/?>")
_LEAD_IN = re.compile(
    r"(?:(?:(?:so|thus|therefore|hence),? )?(?:(?:the|my) )?(?:(?:final|correct|best|right) )?answer"
    r"(?: is\b ?:?| ?[:=])\s*)+",
    re.IGNORECASE,
)
_WRAPPERS = (
    *(("**", "**"), ("*", "*"), ("`", "`"), ('"', '"'), ("'", "'"), ("“", "”"), ("‘", "’")),
    *(("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"), ("\\boxed{", "}"), ("\\text{", "}"), ("\\textbf{", "}")),
)
_DEEPEST_WRAPPING = 8

_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_VULGAR_FRACTION = re.compile("(?=[¼-¾⅐-⅞])")
_DIGIT_GROUP = re.compile(r"(?<=\d)(?:\\,|\{,\}|,\\! ?|[\u2009\u202f\u00a0])(?=\d{3}(?!\d))")
_SYMBOLS = str.maketrans(
    dict.fromkeys("−–‒‐‑➖", "-")
    | dict.fromkeys("×·⋅∙∗✕✖", "*")
    | dict.fromkeys("÷⁄∕➗", "/")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\ufe0f\r$✓✔✅∎", "")
    | {"—": " - ", "’": "'", "➕": "+", "⇒": "→"}
)

_SHORT_FRACTION = re.compile(r"\\[dtc]?frac ?(\d) ?(\d)")
_LATEX = re.compile(r"\\(?:begin|end)\{[a-z*]{1,12}\}|\\([a-zA-Z]+)( ?\{)?|\\(.)|\} ?\{|[{}]", re.DOTALL)
_STYLES = re.compile(r"boxed|fbox|mbox|text\w*|math\w+|bm|boldsymbol|operatorname|underline|emph|rm|bf")
_COMMANDS = {
    **dict.fromkeys(("times", "cdot", "ast"), "*"),
    **dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "displaystyle"), ""),
    **dict.fromkeys(("to", "rightarrow", "Rightarrow", "implies"), "→"),
    "div": "/",
    "quad": " ",
    "qquad": " ",
    "approx": "≈",
    "circ": "°",
    "degree": "°",
    "pi": "π",
    "sqrt": "√",
    "pm": "±",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "mu": "μ",
    "Omega": "Ω",
    "equiv": "≡",
    "pmod": " mod ",
    "bmod": " mod ",
}
_ESCAPES = {**dict.fromkeys("()[]!", ""), **dict.fromkeys(",;: ", " "), "\\": "\n"}
_GROUP_MARKS = str.maketrans("\x01\x02~", "() ")
_BRACKETED_PART = re.compile(r"\x01(-?[\w.]+)\x02")
_SPACES = re.compile(r"[^\S\n]+")
_ALREADY_PLAIN = re.compile(r"[\dA-Z(](?:[\d()+/=.-]| (?! )|\*(?!\*)|(?<=\()[A-Z])*(?<! )", re.ASCII)


def unwrap(text: str) -> str:
    """Remove what surrounds a whole answer: a fence, quotes, bold, a box, "Answer:", a full stop."""
    text = _FENCE.sub("", text) if "```" in text else text
    for _ in range(_DEEPEST_WRAPPING):
        before = text = text.strip()
        if (lead_in := _LEAD_IN.match(text)) and lead_in.end() < len(text):
            text = text[lead_in.end() :]
        if len(text) > 1 and text.endswith(".") and not text.endswith(("..", "\\right.")):
            text = text[:-1]
        text = _without_wrapper(text)
        if text == before:
            break
    return text.strip()


def _without_wrapper(text: str) -> str:
    for opening, closing in _WRAPPERS:
        if text.startswith(opening) and text.endswith(closing):
            inner = text[len(opening) : -len(closing)]
            # In "$1$ or $2$" the outer marks are not a pair.
            if inner and (braces_balance(inner) if closing == "}" else closing not in inner.strip(closing)):
                return inner
    return text


def braces_balance(text: str) -> bool:
    depth = 0
    for token in re.findall(r"\\.|[{}]", text):
        depth += (token == "{") - (token == "}")
        if depth < 0:
            return False
    return depth == 0


def plain(text: str) -> str:
    """The answer in plain characters: `**$\\frac{8}{3} \\times 9$**` gives `(8/3) * 9`."""
    if _ALREADY_PLAIN.fullmatch(text):
        return text.removesuffix(".")
    text = _BOLD.sub(r"\2", _HTML.sub("", _FENCE.sub("", _DIGIT_GROUP.sub(",", text))))
    if not text.isascii():
        # Left to NFKC alone, 7² would become 72 and 2½ would become 21/2.
        text = _VULGAR_FRACTION.sub(" ", _SUPERSCRIPT.sub(r"^\g<0>", text))
        text = unicodedata.normalize("NFKC", text)
    if "\\" in text or "{" in text:
        text = _without_latex(text)
    return unwrap(_SPACES.sub(" ", text.translate(_SYMBOLS).replace("^°", "°")))


def _without_latex(text: str) -> str:
    # A group's brackets are written \x01 and \x02 until it is known whether it needs any.
    closers: list[str] = []
    numerator = "\x02/\x01"

    def close() -> str:
        return closers.pop() if closers else ""

    def open_group(opening: str, closing: str) -> str:
        closers.append(closing)
        return opening

    def replace(token: re.Match[str]) -> str:
        command, brace, escaped = token.groups()
        if escaped:
            return _ESCAPES.get(escaped, escaped)
        if command:
            if _STYLES.fullmatch(command):
                return open_group("", "") if brace else ""
            if brace and command.endswith("frac"):
                return open_group("(\x01", numerator)
            return _COMMANDS.get(command, f"\\{command}") + (open_group("\x01", "\x02") if brace else "")
        if token[0] == "{":
            return open_group("\x01", "\x02")
        if token[0] == "}":
            return close()
        if token[0].startswith("}"):
            closing = close()
            return (
                open_group(closing, "\x02)") if closing == numerator else open_group(f"{closing}\x01", "\x02")
            )
        return ""

    text = _LATEX.sub(replace, _SHORT_FRACTION.sub(r"\\frac{\1}{\2}", text))
    text = _BRACKETED_PART.sub(r"\1", text.replace("\x02\x01", "\x02 \x01").replace("\x01°\x02", "°"))
    return text.translate(_GROUP_MARKS)
