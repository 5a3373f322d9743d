"""Finding the answer in a whole exchange: tags, else a label, else a box."""

import re
from collections.abc import Iterator

from dcbench.reasoning import is_mention, strip_reasoning

_TAG = re.compile(r"</?(?:final[_ ])?answer\s{0,3}>|</answer\Z", re.IGNORECASE)
# What stands between the tags when a model recites the format instead of using it.
_RECITED = re.compile(
    r"[\s.…`]*|`? ?and ?`?|your (?:final )?answer(?: goes)?(?: here)?"
    r"|[(\[{<](?:insert |put )?(?:your |the )?(?:final[ _])?answer(?: goes)?(?: here)?[)\]}>]",
    re.IGNORECASE,
)
_LABEL = re.compile(r"final answer\b[*_}\t ]{0,8}(?:(:|\r?\n)|(is\b[*_ ]{0,4}:?))?", re.IGNORECASE)
_PROSE = re.compile(r"[a-z] [a-z]{2,20} [a-z]{2}", re.IGNORECASE)
_SEVERAL_RESULTS = re.compile(r"=(?>[^=]*?(?:[,\n]| and ))[^=]*=")
_PRINTS = re.compile(r"\bprint\(f?[\"'][^\"'\n]*\Z")
_NOTHING_ELSE = re.compile(r"-?\d[\d.,/]*|\(?[A-Z]\)?")
_BOX_OR_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|\\[\\{}]|[{}]")
_BARE_BOX = re.compile(r"\\boxed ([\w.-]+)")
_ANOTHER_OFFER = re.compile(r"\\boxed|\b(?:or|not)\b")
_FENCE = re.compile(r"(?:```|''')(?:[a-z]{1,12}(?=\r?\n))?")
_RUN_FLAG = "EXECUTE CODE!"


def extract_answer(output: str) -> str | None:
    """The answer as the model wrote it, or None if it gave none."""
    text = _without_run_code(strip_reasoning(output))
    if tagged := _last_tagged(text):
        return tagged
    last = {_kind(label): label for label in _LABEL.finditer(text) if not _is_printed(label)}
    return (
        _after(last.get("heading") or last.get("colon"))
        or _after(_unclosed_tag(text))
        or last_box(text)
        or _after(last.get("is"))
        or (text.strip() if _NOTHING_ELSE.fullmatch(text.strip()) else None)
    )


def last_box(text: str) -> str | None:
    """What the last complete, non-empty \\boxed{} holds."""
    if "\\boxed" not in text and "\\fbox" not in text:
        return None
    opened: list[int | None] = []
    start = end = 0
    for token in _BOX_OR_BRACE.finditer(text):
        if token[0] == "}":
            begin = opened.pop() if opened else None
            if begin is not None and begin > start and token.start() > begin:  # of nested boxes, the inner
                start, end = begin, token.start()
        elif token[0] == "{":
            opened.append(None)
        elif len(token[0]) > 2:
            opened.append(token.end())
    return text[start:end].strip() or "".join(_BARE_BOX.findall(text)[-1:]) or None


def sole_box(answer: str) -> str | None:
    """What an answer boxes, once or several times, unless it also offers or denies something."""
    box = last_box(answer)
    return None if box is None or _ANOTHER_OFFER.search(answer.replace(f"\\boxed{{{box}}}", " ")) else box


def _without_run_code(text: str) -> str:
    """Code that was sent to be run may print an answer, but is none."""
    *turns, last = text.split(_RUN_FLAG)
    for index, turn in enumerate(turns):
        before, fence, code = turn.rpartition("```python")
        if fence and code.rstrip(" \t\r\n*").endswith("```") and code.count("```") == 1:
            turns[index] = before
    return "\n\n".join([*turns, last])


def _last_tagged(text: str) -> str | None:
    answer, opening = None, None
    for tag in _TAG.finditer(text):
        if not tag[0].startswith("</"):
            opening = opening if is_mention(tag) or _is_printed(tag) else tag
        elif opening:
            inner = text[opening.end() : tag.start()].strip()
            if not _RECITED.fullmatch(inner):
                answer = inner
            opening = None
    return answer


def _unclosed_tag(text: str) -> re.Match[str] | None:
    """The last opening tag that begins a line. In mid-sentence it is more likely talk about the format."""
    found = None
    for tag in _TAG.finditer(text):
        if tag[0].startswith("</"):
            found = None
        elif (tag.start() == 0 or text[tag.start() - 1] == "\n") and not is_mention(tag):
            found = tag
    return found


def _is_printed(mark: re.Match[str]) -> bool:
    """Whether a tag or label is in a print() of code that was never run."""
    return bool(_PRINTS.search(mark.string, max(mark.start() - 60, 0), mark.start()))


def _kind(label: re.Match[str]) -> str:
    """How the words "final answer" are used. Only a heading is sure not to be talk about the answer."""
    text, (start, end) = label.string, label.span()
    in_sentence, following = text[max(start - 2, 0) : start][:1].islower(), text[end : end + 1]
    if label[0].startswith("FINAL ANSWER") and (label[2] or not (following.islower() or following in ".,")):
        return "heading"
    if label[1] and (not in_sentence or text[start - 1] == "\n"):
        return "heading"
    return "colon" if label[1] == ":" else "is" if label[2] else "talk"


def _after(label: re.Match[str] | None) -> str | None:
    if label is None:
        return None
    rest = _FENCE.sub("\n\n", _TAG.sub("", label.string[label.end() :]))
    paragraph = "\n".join(_first_paragraph(rest))
    if paragraph.count("**") % 2:  # bold that began before the label
        paragraph = paragraph.removeprefix("**").removesuffix("**").strip()
    is_working = _PROSE.search(paragraph) or _SEVERAL_RESULTS.search(paragraph)
    if is_working and paragraph.count("\\boxed") < 2:
        return last_box(paragraph) or last_box(rest) or paragraph
    return None if _RECITED.fullmatch(paragraph) else paragraph


def _first_paragraph(text: str) -> Iterator[str]:
    """Up to a blank line, or to a sentence after a terse answer. After a colon the answer is yet to come."""
    is_unfinished, is_terse = True, False
    for line in map(str.strip, text.split("\n")):
        is_blank = not line.strip("*_-:}\\[]$")
        is_sentence = line[:1].isupper() and bool(_PROSE.search(line))
        if not is_unfinished and (is_blank or (is_terse and is_sentence)):
            return
        if not is_blank:
            yield line
            is_unfinished, is_terse = line.rstrip("*").endswith((":", " is")), not is_sentence
