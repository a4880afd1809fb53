"""start_app."""

import re
from pathlib import Path

from pydantic import Field

from stretto_hookspecs import StrettoError

from .devices import Listed, choose, list_devices, no_devices_note
from .hdc import Device
from .logs import crash_names, what_went_wrong
from .packages import newest, package_of, remote_hsps
from .project import Module, Project
from .session import Session
from .shapes import InProject, Name, Outcome, Text

#: An app that crashes as it starts is gone by then.
_SETTLE_SECONDS = 2.0
_LOCKED = "10106102"


class Start(InProject):
    module: Text = "entry"
    target: Name | None = Field(None, description='Default: "default".')
    hvd: Text | None = Field(None, description="A device's name or key. Leave it out to list them.")
    ability: Name | None = Field(None, description="Default: the module's mainElement.")


class Started(Outcome, total=False):
    devices: list[Listed]
    device: str
    bundleName: str
    ability: str
    packages: list[str]
    #: If it did not stay up: the crash, or the last errors.
    log: str


def start_app(session: Session, args: Start) -> Started:
    if args.hvd is None and not session.is_unattended:
        devices = list_devices(session)
        return {
            "success": bool(devices),
            "message": f"Nothing was started. {no_devices_note(devices)}",
            "devices": devices,
        }
    project = session.project
    name, _, target = args.module.partition("@")
    module = project.module(name)
    ability = args.ability or module.ability
    if module.type not in ("entry", "feature") or not ability:
        message = f'The {module.type} module "{module.name}" has no ability to start. Name an entry or feature module.'
        raise StrettoError("invalid_arguments", message)
    product, packages = _packages(project, module, project.target(module, args.target or target or None))
    bundle = project.bundle_name_of(product)
    device = choose(session, args.hvd, may_boot=True)
    with session.alone(device.key, f"Waiting for {device}"):
        session.report(f"Installing on {device}")
        device.stop(bundle)
        _install(device, packages)
        session.bench.devices[session.run_folder] = device.key
        crashes = crash_names(device, bundle)
        started: Started = {"device": str(device), "bundleName": bundle, "ability": ability}
        started["packages"] = [str(package) for package in packages[:20]]
        if start_ability(device, bundle, ability, module.name):
            return {"message": f"{bundle} is running on {device}.", **started}
        log = what_went_wrong(device, bundle, crashes)
        return {"success": False, "message": f"{bundle} started on {device}, and ended at once.", **started, "log": log}


def start_ability(device: Device, bundle: str, ability: str, module: str | None) -> bool:
    """Whether the app is still up after a moment."""
    device.session.report(f"Starting {bundle}")
    words = ["aa", "start", "-a", ability, "-b", bundle, *(("-m", module) if module else ())]
    try:
        device.shell(*words, success="start ability successfully")
    except StrettoError as error:
        if _LOCKED in error.message:
            raise StrettoError("device_unavailable", f"The screen of {device} is locked. Unlock it.") from None
        raise
    device.session.pause(_SETTLE_SECONDS)
    return bool(device.pids(bundle))


def _packages(project: Project, module: Module, target: str) -> tuple[str, list[Path]]:
    """The product that was built last, and its HAP with every HSP that this needs."""
    products = project.app.names("products") or ["default"]
    built = {hap: product for product in products if (hap := package_of(module, product, target))}
    hap = newest(built)
    if hap is None:
        raise _not_built(module, module)
    product, packages = built[hap], [hap]
    packages += remote_hsps(module, product, target)
    for shared in project.shared_modules(module):
        own = project.target(shared, None)
        if not (hsp := package_of(shared, product, own)):
            raise _not_built(shared, module)
        packages += [hsp, *remote_hsps(shared, product, own)]
    return product, list(dict.fromkeys(packages))


def _not_built(missing: Module, module: Module) -> StrettoError:
    message = f'"{missing.name}" has not been built. Call build_project with the module "{module.name}" first.'
    return StrettoError("not_built", message)


def _install(device: Device, packages: list[Path]) -> None:
    try:
        device.install(packages)
    except StrettoError as error:
        cause = error.details.get("output", "")
        if error.code != "device_error" or not re.search(r"(?<!un)sign", cause.rpartition("msg:")[2], re.IGNORECASE):
            raise
        fix = (
            "A phone takes only a signed package, and no update that is signed differently. Ask the person to set up "
            "signing in DevEco Studio (File > Project Structure > Signing Configs) or to uninstall the old app."
        )
        raise StrettoError("needs_person", f"The app cannot be installed on {device}: {cause} {fix}") from None
