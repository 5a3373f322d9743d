"""The HTML report. `build.write_report` makes it."""

DEFAULT_TEXT_MB = 64
MOST_TEXT_MB = 1000
