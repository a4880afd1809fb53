"""`requires`: the versions of Stretto and of plugins that a pack needs."""

from collections.abc import Iterator, Mapping
from importlib.metadata import PackageNotFoundError, version

from stretto_hookspecs import quoted

from ..hosting.host import PluginHost, distribution_of


def unmet(requires: Mapping[str, str], plugins: PluginHost) -> Iterator[str]:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    records = {record.name: record for record in plugins.records}
    for name, wanted in requires.items():
        try:
            versions = SpecifierSet("" if wanted.strip() == "*" else wanted)
            if (record := records.get(name)) and record.plugin is None:
                yield f"the plugin {quoted(name)} is not loaded. `stretto plugin list` says why."
            elif (distribution := distribution_of(record) if record else name) and not versions.contains(
                found := version(distribution), prereleases=True
            ):
                yield f"it needs {name} {wanted}, and {found} is installed. Install a version that fits."
        except InvalidSpecifier:
            yield f'{quoted(wanted)} is no range of versions. Write it like ">=1.2" or ">=1.2,<2", or "*" for any.'
        except (PackageNotFoundError, ValueError):
            yield f"it needs {name} {wanted}, which is not installed. Install it."
