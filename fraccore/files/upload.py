"""A file in memory."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fraccore.data import FraccoreError


@dataclass(frozen=True)
class Upload:
    """A file's name and bytes."""

    name: str
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, source: "Source") -> Self:
        if isinstance(source, cls):
            return source
        try:
            return cls(Path(source).name, Path(source).read_bytes())
        except OSError as error:
            raise FraccoreError(f"The file cannot be opened ({error.strerror}): check its path.") from None


Source = str | os.PathLike[str] | Upload
