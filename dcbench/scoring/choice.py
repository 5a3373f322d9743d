"""`choice`: one lettered option, named by its letter or by its text."""

import re
from string import ascii_uppercase

from dcbench.scoring.contract import Scorer, Verdict
from dcbench.scoring.markup import plain
from dcbench.scoring.quantity import read_quantity

Options = dict[str, str]

# How a question may mark its options, in order of trust.
_MARKERS = (
    re.compile(r"\n[ \t]{0,8}\(([A-Z])\)"),
    re.compile(r"\n[ \t]{0,8}\[?([A-Z])[.):\]]"),
    re.compile(r"\s\(?([A-Z])\)"),
    re.compile(r"\n[ \t]{0,8}\(?([a-z])[.)]"),
)
_LETTER = re.compile(r"(?:(?:option|choice|letter):? )?[(\[<]? ?([a-z]) ?[)\]>.:]?", re.IGNORECASE | re.ASCII)
_LEADING = re.compile(
    r"(?:(?i:option|choice):? )?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\)"
    r"|([A-Z])(?=[.:;]\s|[.,;/] ?[A-Z]\b|, [^a-z]| ?\n| [-(]|,? (?:or|and|not|as|which|because|since)\b"
    # "A is correct" chooses, but "A is a ketone" and "A is ethanol, so (D)" speak of the question.
    r"|,? is\b(?! an? (?!correct|true|valid|good|better|clos))(?!.*, (?:so|thus|hence|therefore)\b)))"
    r"[.:]?|([B-HJ])(?= \d)"
)
_LABEL = re.compile(
    r"(?<![\w)])[(\[]([A-Z])[)\]]|\b(?i:option|choice|answer|answer is):? ([A-Z])\b(?! [a-z]{3}(?<!and))"
    r"|\b(?:is|be|choose|pick|select|with|to|or) ([A-Z])(?=[.,):]|$| (?:or|because|since)\b)"
    r"|(?<=[a-z]): ([A-Z])$|\b(?i:option|choice|answer)(?: is)?:? \(([a-z])\)"
)
_JOINER = r"(?:[,;/&+\n]|\b(?:or|and|maybe|possibly|perhaps|also|either|actually|option|choice)\b)"
_NEXT_LETTER = re.compile(rf"[ (.]*(?:{_JOINER}[ (]*){{1,6}}([A-Za-z])(?:\)|(?=$|[.,/\n]| (?:or|and|are)\b))")
_LATER_LABEL = re.compile(
    rf"(?:^(?:-|to)?|(?i:{_JOINER})) ?[(\[]([A-Z])[)\]]|\n([A-Z])[.)] |\b(?i:or) (?:option )?([A-Z])\)?$"
)
_EXPLANATION = re.compile(
    r"\b(?:because|since|whereas|while|(?:al)?though|explanation|reasoning|note)\b|\.\s+(?!(?:or|maybe|actually)\b)[a-z]{2}"
    r"|\n ?(?!(?:or|and|maybe|actually)\b)[a-z]{2}",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|nor|neither|than|unlike|except)|n't)(?: be)?(?: option)? ?$", re.IGNORECASE
)
_DENIED_AFTER = re.compile(
    r" ?(?:(?:is|are) (?:not|wrong|incorrect|false|too)\b|isn't|does not|cannot|fails)"
)
_REJECTS_ALL = re.compile(r"none of\b|no (?:option|choice)", re.IGNORECASE)
_SETTLES = re.compile(
    r"\b(?:close|near|best|choos|select|pick|guess|likely|answer|but\b|however)", re.IGNORECASE
)
# What surrounds the value in "h ≈ 2.5 ft" and "The height is about 2.5 ft (rounded)".
_AROUND_VALUE = re.compile(
    r"^(?:[^=≈]*?(?:\bis |[=≈] ?))?(?:(?:approximately|about|roughly) |~ ?)?| \((?:approx|round)[a-z.]*\)$",
    re.IGNORECASE,
)


class Choice(Scorer):
    def check_key(self, key: str, question: str) -> None:
        _key_letter(key, read_options(question))

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        options = read_options(question)
        letter = _chosen(answer, options)
        if letter is None:
            return Verdict(answer, False)
        right = _key_letter(key, options)
        return Verdict(f"({letter})", _first_twin(letter, options) == _first_twin(right, options))

    def canonical(self, answer: str, question: str) -> str | None:
        options = read_options(question)
        letter = _chosen(answer, options)
        return letter and f"({_first_twin(letter, options)})"


def read_options(question: str) -> Options:
    """The last list in the question that runs A, B, C..., or nothing if it has none."""
    for marker in _MARKERS:
        parts = marker.split(f"\n{question}")
        letters = "".join(parts[1::2]).upper()
        start = letters.rfind("AB")
        if start >= 0:
            options: Options = {}
            for letter, text in zip(letters[start:], parts[2 * start + 2 :: 2], strict=True):
                if ascii_uppercase.find(letter) == len(options):
                    options[letter] = text.strip()
            return options
    return {}


def _key_letter(key: str, options: Options) -> str:
    letter = _chosen(key.strip(), options)
    if letter is None:
        if options:
            raise ValueError(f"it is not the letter or the text of one of the options, A to {max(options)}")
        raise ValueError("it is not a letter, and the question lists no options such as '(A) ...'")
    return letter


def _first_twin(letter: str, options: Options) -> str:
    """Options with the very same text are one option."""
    text = options.get(letter)
    return next(twin for twin in options if options[twin] == text) if text else letter


def _chosen(answer: str, options: Options) -> str | None:
    text = answer if _LETTER.fullmatch(answer) else plain(answer)
    if alone := _LETTER.fullmatch(text):
        # A bare small letter may be an option's text, as in "(B) c".
        is_text = text.islower() and text in options.values()
        if not is_text and alone[1].upper() in (options or ascii_uppercase):
            return alone[1].upper()
    if answer in options.values():  # as keys often are; it saves reading every option's markup
        return next(letter for letter in options if options[letter] == answer)
    texts = {letter: plain(option) for letter, option in options.items()}
    letter = _by_text(text, texts) or _by_leading_letter(text, texts)
    if letter is None and not _LEADING.match(text):
        claim = _EXPLANATION.split(text, 1)[0].strip(" ,\n")
        letter = (
            _by_label_in_prose(text, texts)
            or _by_text(claim, texts)
            or _by_text(_AROUND_VALUE.sub("", claim), texts)
        )
    return letter if letter and letter in (options or ascii_uppercase) else None


def _squash(text: str) -> str:
    return "".join(text.split())


def _same_text(text: str, texts: Options) -> list[str]:
    """The options that read like `text`. Case counts only where it tells options apart (mW, MW)."""
    wanted = _squash(text)
    alike = [letter for letter in texts if wanted and _squash(texts[letter]).casefold() == wanted.casefold()]
    return [letter for letter in alike if _squash(texts[letter]) == wanted] or alike


def _by_text(text: str, texts: Options) -> str | None:
    letters = _same_text(text, texts) or _same_quantity(text, texts)
    return letters[0] if len({_squash(texts[letter]) for letter in letters}) == 1 else None


def _same_quantity(text: str, texts: Options) -> list[str]:
    """The options with this number, where the units agree or one side has none."""
    given = read_quantity(text)
    if given is None:
        return []
    return [
        letter
        for letter, option in texts.items()
        if (offered := read_quantity(option))
        and offered.value == given.value
        and (not offered.unit or not given.unit or _squash(offered.unit) == _squash(given.unit))
    ]


def _described(after_letter: str, texts: Options) -> list[str]:
    # The dash in "(A) - 5" is a minus sign or a separator.
    return _same_text(after_letter, texts) + _same_text(after_letter.strip().removeprefix("- "), texts)


def _by_leading_letter(text: str, texts: Options) -> str | None:
    leading = _LEADING.match(text)
    if leading is None:  # "G 2.5 ft" names G; "A ball" does not name A
        return text[0] if text[1:2] == " " and text[0] in _same_text(text[2:], texts) else None
    letter, rest = leading[leading.lastindex or 0].upper(), text[leading.end() :]
    if described := _described(rest, texts):
        return letter if letter in described else None
    if _DENIED_AFTER.match(rest):
        return _by_label_in_prose(text, texts)
    own = texts.get(letter, "")
    rest = _EXPLANATION.split(rest.lstrip(" ").removeprefix(own), 1)[0]
    rivals = [*filter(None, [_NEXT_LETTER.match(rest)]), *_LATER_LABEL.finditer(rest)]
    for rival in rivals:
        other = rival[rival.lastindex or 0]
        is_option = other.upper() in (texts or ascii_uppercase) and f"({other})" not in own
        if is_option and other.upper() != letter and not _DENIED_AFTER.match(rest, rival.end()):
            return None
    return letter


def _by_label_in_prose(text: str, texts: Options) -> str | None:
    """The only option that the text puts forward before it turns to explaining."""
    if _REJECTS_ALL.match(text) and not _SETTLES.search(text):
        return None
    letters: set[str] = set()
    end = len(text)
    for label in _LABEL.finditer(text):
        if label.start() > end:
            break
        before = text[max(label.start() - 20, 0) : label.start()]
        if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, label.end()):
            continue
        letter = label[label.lastindex or 0].upper()
        if not letters:
            if described := _described(text[label.end() :].lstrip(").:"), texts):
                return letter if letter in described else None
            if explanation := _EXPLANATION.search(text, label.end()):
                end = explanation.start()
        letters.add(letter)
        if joined := _NEXT_LETTER.match(text, label.end()):
            letters.add(joined[1].upper())
    return letters.pop() if len(letters) == 1 else None
