"""A model whose replies try to be markup, and a way to read a report without a browser."""

import gzip
import json
import re
from base64 import b64decode

MARKUP = (
    "</script><script>window.ran = true</script><!-- <img src=x onerror='window.ran = true'> "
    "</pre><b id=bold>{{ 7 * 7 }}</b> &amp; \x1b[2J\x07\x00 \u202e \u2028 é 😀"
)
LONG_LINE = "W" * 200_000
PLACEHOLDER = "[Previous content preserved...]"
LABEL = "<i id=bold>'paper'</i>"
QUESTIONS = 6
LONG_AT, CODE_AT, COLLAPSE_AT = 1, 2, 3


def sheet_after(position):
    entries = (f"- lesson {n}, {MARKUP} {'and so on ' * 30}end\n  uses: 1" for n in range(position + 1))
    return "\n".join(entries)


def attempt_at(position, answer):
    return f"{MARKUP}\n{LONG_LINE if position == LONG_AT else ''}\n<answer>{answer}</answer>"


def reply(call):
    """With a sheet it is wrong only at 0 and 4. Without one it is right only at 4 and 5."""
    position = call.number - 1
    if call.is_curator:
        sheet = f"{PLACEHOLDER}\n- new" if position == COLLAPSE_AT else sheet_after(position)
        return f"<cheatsheet>\n{sheet}\n</cheatsheet>"
    if position == CODE_AT and len(call.turns) == 1:
        return "```python\nprint('<b id=bold>' + str(6 * 7))\n```\nEXECUTE CODE!"
    is_right = position >= 4 if "(empty)" in call.prompt else position != 4
    return attempt_at(position, f"key{position}" if is_right else "<u id=bold>no")


def parts_of(report):
    packed = re.findall(r'<script type="application/gzip" id="part-(.*?)">(.*?)<', report.read_text())
    return {name: json.loads(gzip.decompress(b64decode(content))) for name, content in packed}


def everything_in(report):
    return report.read_text() + json.dumps(parts_of(report), ensure_ascii=False)
