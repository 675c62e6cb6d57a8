"""The code blocks of the manual's pages, and whether the commands in them print what the pages show."""

import re

FIGURE = r"\d{1,3}(?:,\d{3})+|\d+\.\d+(?:e-\d+)?|\d{3,}"


def blocks_of(page):
    """Each is a language and a text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def exchanges_of(console):
    """Each is a command, which follows a dollar sign, and the lines that the page shows after it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", console, re.MULTILINE)


def pattern_of(shown):
    """Three dots stand for any text, or alone for any lines. Figures and the widths of columns may differ."""

    def of_line(line):
        parts = re.split(rf"(\.\.\.| +|{FIGURE})", line.strip())
        free = (".*" if part == "..." else " +" if part.isspace() else r"\d[\d,.e-]*" for part in parts[1::2])
        return "".join(re.escape(text) + next(free, "") for text in parts[::2])

    return "".join(r"(?:.*\n)*" if line == "..." else rf" *{of_line(line)}\n" for line in shown.splitlines())


def shows(shown, printed):
    return re.search("^" + pattern_of(shown), printed, re.MULTILINE) is not None
