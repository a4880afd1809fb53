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
    with suppress(OSError):  # The store says what is wrong with the folder, if it needs one.
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(data_dir)
    return stores[scheme].open(url, data_dir)


def no_such_scheme(kind: str, url: str, schemes: Collection[str]) -> str:
    """What is not a scheme may be a password, and so is not quoted."""
    if found := re.match(r"([A-Za-z][A-Za-z0-9+.-]{0,19})(:|$)", url):
        return f"There is no {kind} {quoted(found[1])}. {suggest(found[1], schemes)}"
    return f"The {kind}'s address must be a URL that starts with one of: {listing(f'{name}:' for name in schemes)}."
