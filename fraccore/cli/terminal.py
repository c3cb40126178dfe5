"""Writing to a terminal."""

import contextlib
import re
import sys
from collections.abc import Iterator

from fraccore.data import Monitor, Progress, silent


def printable(text: object) -> str:
    """A file's text without the control characters that would drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


def complain(subject: str, error: Exception) -> int:
    print(printable(f"{subject}: {error}"), file=sys.stderr)
    return 1


@contextlib.contextmanager
def progress_bar() -> Iterator[Monitor]:
    """A bar on standard error, if that is a terminal and the work takes more than a moment."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1.0, delay=0.5, leave=False, bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left") as bar:

        def monitor(progress: Progress) -> None:
            bar.set_description_str(progress.stage, refresh=False)
            bar.update(min(progress.fraction, 1) - bar.n)

        yield monitor
