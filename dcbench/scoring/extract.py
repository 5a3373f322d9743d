"""Finding the answer in a whole exchange: tags, else a FINAL ANSWER label, else a box."""

import re

from dcbench.reasoning import is_mention, strip_reasoning

_TAG = re.compile(r"<(/?)answer\s{0,3}>", re.IGNORECASE)
# What stands between the tags when a model recites the format instead of using it.
_RECITED = re.compile(
    r"[\s.…`]*|`? ?and ?`?|[(\[{<](?:your |the )?(?:final )?answer(?: here)?[)\]}>]", re.IGNORECASE
)
_LABEL = re.compile(r"final answer\b[*_}\t ]{0,8}(?:(:|\r?\n)|(is\b[*_ ]{0,4}:?))?", re.IGNORECASE)
_PROSE = re.compile(r"[a-z]{2} [a-z]{2,20} [a-z]{2}", re.IGNORECASE)
_BOX_OR_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|\\[\\{}]|[{}]")
_BARE_BOX = re.compile(r"\\boxed ([\w.-]+)")
_FENCE = re.compile(r"(?:```|''')(?:[a-z]{1,12}(?=\r?\n))?")
_RUN_FLAG = "EXECUTE CODE!"


def extract_answer(output: str) -> str | None:
    """The answer as the model wrote it, or None if it gave none."""
    text = _without_run_code(strip_reasoning(output))
    if tagged := _last_tagged(text):
        return tagged
    label, phrase = _last_labels(text)
    return _after(label) or last_box(text) or _after(phrase)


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
        if not tag[1]:
            opening = opening if is_mention(tag) else tag
        elif opening:
            inner = text[opening.end() : tag.start()].strip()
            if not _RECITED.fullmatch(inner):
                answer = inner
            opening = None
    return answer


def _last_labels(text: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """The last "FINAL ANSWER" used as a label, and the last "final answer is" in a sentence."""
    label = phrase = None
    for found in _LABEL.finditer(text):
        in_capitals = found[0].startswith("FINAL ANSWER")
        ends_sentence = (
            found[1] not in (None, ":") and text[max(found.start() - 2, 0) : found.start()][:1].islower()
        )
        following = text[found.end() : found.end() + 1]
        if (found[1] and not ends_sentence) or (
            in_capitals and not (following.islower() or following in ".,")
        ):
            label = found
        elif found[2]:
            phrase = found
    return label, phrase


def _after(label: re.Match[str] | None) -> str | None:
    """The paragraph after a label; a paragraph that ends in a colon takes the next one with it."""
    if label is None:
        return None
    rest = _FENCE.sub("\n\n", _TAG.sub("", label.string[label.end() :]))
    lines: list[str] = []
    for line in map(str.strip, rest.split("\n")):
        if line.strip("*_-:}\\[]$"):
            lines.append(line)
        elif lines and not lines[-1].rstrip("*").endswith((":", " is")):
            break
    paragraph = "\n".join(lines)
    if paragraph.count("**") % 2:  # bold that began before the label
        paragraph = paragraph.removeprefix("**").removesuffix("**").strip()
    if _PROSE.search(paragraph) and paragraph.count("\\boxed") < 2:
        return last_box(paragraph) or last_box(rest) or paragraph
    return None if _RECITED.fullmatch(paragraph) else paragraph
