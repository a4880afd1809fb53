"""Opens a store by its URL."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import Store, StoreProvider, StrettoError, listing, quoted, suggest

from ..common.files import make_private
from ..hosting.providers import Providers


def open_store(providers: Providers, url: str, data_dir: Path, must_be_shared: bool = False) -> Store:
    stores: dict[str, StoreProvider] = providers.of("stores")
    scheme = url.partition(":")[0]
    if scheme not in stores:
        raise StrettoError("unknown_store", no_such_scheme("store", url, stores))
    if must_be_shared and not stores[scheme].shared:
        raise StrettoError("unknown_store", f'A "{scheme}" store has one connection only. Use another kind.')
    with suppress(OSError):  # If the store needs the folder, it reports this error itself.
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(data_dir)
    return stores[scheme].open(url, data_dir)


def no_such_scheme(kind: str, url: str, schemes: Collection[str]) -> str:
    """The error for an unknown URL scheme. Text that is no scheme may be a password, so it is not quoted."""
    if found := re.match(r"([A-Za-z][A-Za-z0-9+.-]{0,19})(:|$)", url):
        return f"There is no {kind} {quoted(found[1])}. {suggest(found[1], schemes)}"
    return f"The {kind}'s address must be a URL that starts with one of: {listing(f'{name}:' for name in schemes)}."
