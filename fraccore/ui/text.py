"""Users' text, kept from being read as Markdown."""

import re


def plain(text: object) -> str:
    """Markdown that shows `text` exactly, on one line."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links and :icons: are recognised after unescaping, so they are broken with an invisible joiner.
    return re.sub(r"(?i)(\\:(?=\S)|\\@|www)", "\\1\u2060", escaped)
