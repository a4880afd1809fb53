"""The store on PostgreSQL. Every engine loads this module, so the rest is imported on use."""

from pathlib import Path

from stretto_hookspecs import Store, StoreProvider, StrettoError, hookimpl, how_to_install


class _Postgres(StoreProvider):
    networked = True

    def __init__(self, name: str) -> None:
        self.name = name

    def open(self, url: str, data_dir: Path) -> Store:
        try:
            from .store import PostgresStore
        except ImportError as error:
            how = how_to_install("postgres")
            raise StrettoError("missing_extra", f'PostgreSQL needs the extra "postgres" ({error}). {how}') from None
        return PostgresStore(url)


@hookimpl
def stretto_stores() -> list[StoreProvider]:
    return [_Postgres("postgresql"), _Postgres("postgres")]
