"""Has plugins finish or undo what a killed process left in the data folder."""

import os

from stretto_hookspecs import Host

from .host import PluginHost


def clean_up(host: Host, plugins: PluginHost) -> None:
    unfinished = host.data_dir / ".unfinished"
    try:
        names = os.listdir(unfinished)  # noqa: PTH208
    except OSError:
        return
    for name in sorted(names):
        owner = plugins if name in plugins.providers.of("cleanups") else PluginHost(object(), (), [name])
        if cleanup := owner.providers.of("cleanups").get(name):
            cleanup.run(host, unfinished / name)
