"""Where policies are kept: records of text by key, changed by compare-and-set on one revision."""

from collections.abc import Mapping
from typing import Protocol

from cran_xapp.errors import CranError

FORMAT_VERSION = 1
TIMEOUT_S = 1.0
# Two keys beside the policies' own. The revision is a new random text after every write.
FORMAT, REVISION = "format", "revision"


class StoreDownError(CranError):
    """The store does not answer now."""


class UnusableStoreError(StoreDownError):
    """The store holds something that this release must not touch."""


class Store(Protocol):
    name: str  # safe to log

    def revision(self) -> str | None: ...

    def read(self) -> dict[str, str]:
        """A value that is not UTF-8 has replacement characters, so that it spoils no other."""

    def write(self, revision: str | None, changes: Mapping[str, str | None]) -> bool:
        """Makes all the changes, of which None removes a key, unless the revision is no longer this.

        After a `StoreDownError` they may or may not have been made.
        """
