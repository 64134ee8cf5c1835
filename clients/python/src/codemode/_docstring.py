"""Reads the descriptions in a docstring of Google's, Sphinx's or NumPy's style."""

import re
import textwrap

_TITLE = r"(?:Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters)"
_GOOGLE_SECTION = re.compile(rf"^{_TITLE}:[ \t]*\n((?:[ \t]+.*\n|\n)+)", re.MULTILINE)
_GOOGLE_ENTRY = re.compile(r"^\*{0,2}(\w+) *(?:\(.*?\))? *:(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)
_NUMPY_SECTION = re.compile(rf"^{_TITLE}\n-{{3,}}\n((?:(?!.+\n-{{3,}}\n).*\n)*)", re.MULTILINE)
_NUMPY_ENTRY = re.compile(r"^\*{0,2}(\w+).*\n((?:[ \t]+.*\n)+)", re.MULTILINE)
_SPHINX_ENTRY = re.compile(r"^:param +(?:[^:\n]* )?(\w+):(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)
_SPHINX_TYPE = re.compile(r"^:type +\w+:.*\n", re.MULTILINE)


def parse_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Returns a cleaned docstring without its parameters, and the description of each of those."""
    text = docstring + "\n"
    entries = _SPHINX_ENTRY.findall(text)
    for section in _GOOGLE_SECTION.findall(text):
        entries += _GOOGLE_ENTRY.findall(textwrap.dedent(section))
    for section in _NUMPY_SECTION.findall(text):
        entries += _NUMPY_ENTRY.findall(section)
    for pattern in (_SPHINX_ENTRY, _SPHINX_TYPE, _GOOGLE_SECTION, _NUMPY_SECTION):
        text = pattern.sub("", text)
    return text.strip(), {name: " ".join(description.split()) for name, description in entries}
