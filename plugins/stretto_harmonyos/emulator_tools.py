"""emulator_image_manager and emulator_management."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from stretto_hookspecs import StrettoError

from .emulators import (
    Instance,
    boot,
    emulator,
    failure,
    instances,
    json_list,
    licence_refusal,
    running_device,
    shut_down,
)
from .session import Session
from .shapes import Arguments, Outcome, clip, count

_DOWNLOAD_SECONDS = 4 * 3600

DeviceType = Annotated[
    Literal["phone", "foldable", "widefold", "triplefold", "tablet", "2in1", "2in1 foldable", "tv", "wearable"],
    BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
]
_Words = Annotated[str, Field(max_length=100, pattern=r"^\w[\w .()-]*$")]


class _Request(Arguments):
    device_type: DeviceType | None = None
    os_version: _Words | None = Field(None, description='Such as "HarmonyOS 6.0.1(21)".')

    def require(self, action: str, *names: str) -> None:
        if missing := [name for name in names if getattr(self, name) is None]:
            raise ValueError(f"{action} needs {' and '.join(missing)}")

    def image(self) -> list[str]:
        return ["-deviceType", str(self.device_type), "-osVersion", str(self.os_version)]


class ImageRequest(_Request):
    action: Literal["list", "download", "delete", "acceptLicense"] = "list"
    downloaded: bool | None = Field(None, description="For list: only those that are, or are not, downloaded.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action in ("download", "delete"):
            self.require(self.action, "device_type", "os_version")
        return self


class InstanceRequest(_Request):
    action: Literal["list", "create", "start", "stop", "delete"] = "list"
    name: _Words | None = None
    memory: int | None = Field(None, ge=2, le=32, description="For create, in GB.")
    storage: int | None = Field(None, ge=2, le=1023, description="For create, in GB.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action != "list":
            self.require(self.action, "name", *(("device_type", "os_version") if self.action == "create" else ()))
        return self


class Images(Outcome, total=False):
    images: list[dict[str, Any]]


class Instances(Outcome, total=False):
    emulators: list[dict[str, Any]]
    #: Its key in hdc, once started.
    key: str


def emulator_image_manager(session: Session, args: ImageRequest) -> Images:
    if args.action == "acceptLicense":
        raise licence_refusal(session, "Nothing was accepted.")
    if args.action != "list":
        option, done = ("-install", "downloaded") if args.action == "download" else ("-uninstall", "deleted")
        said = emulator(session, option, *args.image(), "-force", seconds=_DOWNLOAD_SECONDS)
        have = {image["osVersion"] for image in _images(session, args.device_type, True)}
        if (args.os_version in have) != (args.action == "download"):
            raise failure(session, f"The image was not {done}. Check os_version against the list. Emulator ended", said)
        return {"message": f"The {args.device_type} image {args.os_version} is {done}."}
    images = _images(session, args.device_type, args.downloaded)
    return {"message": f"{count(len(images), 'image')}.", "images": images}


def _images(session: Session, device_type: str | None, downloaded: bool | None) -> list[dict[str, Any]]:
    filters = ["-deviceType", device_type] if device_type else []
    filters += [] if downloaded is None else ["-downloaded", str(downloaded).lower()]
    output = emulator(session, "-imageList", *filters)
    entries = json_list(output)
    if entries is None and output.strip():
        raise StrettoError("emulator_failed", f"Emulator gave no list of images: {clip(output)} It needs Studio 6.1.0.")
    return [
        {
            **{key: entry.get(key) for key in ("deviceType", "osVersion", "releaseType")},
            "softwareVersion": entry.get("SoftWareVersion"),
            **{key: str(entry.get(key)).lower() == "true" for key in ("downloaded", "upgradable")},
        }
        for entry in entries or ()
    ]


def emulator_management(session: Session, args: InstanceRequest) -> Instances:
    known = instances(session)
    if args.action == "list":
        return {"message": f"{count(len(known), 'emulator')}.", "emulators": [_describe(one) for one in known]}
    instance = next((one for one in known if one.name.casefold() == str(args.name).casefold()), None)
    if args.action == "create":
        if instance:
            raise StrettoError("invalid_arguments", f'"{instance.name}" exists. Choose another name, or delete it.')
        sizes = (word for key in ("memory", "storage") if (gb := getattr(args, key)) for word in (f"-{key}", str(gb)))
        emulator(session, "-create", str(args.name), *args.image(), *sizes, success="Device create success")
        return {"message": f'"{args.name}" is created. Start it with the action "start", or with start_app.'}
    if instance is None:
        names = ", ".join(one.name for one in known) or "none"
        raise StrettoError("missing_device", f'There is no emulator "{args.name}". There are: {names}.')
    if args.action == "start":
        return {"message": f'"{instance.name}" is running.', "key": boot(session, instance).key}
    if instance.is_running or running_device(session, instance.name):
        shut_down(session, instance.name)
    if args.action == "delete":
        emulator(session, "-delete", instance.name, "-force")
        if any(one.name == instance.name for one in instances(session)):
            raise StrettoError("emulator_failed", f'"{instance.name}" is still there. Try again once it has stopped.')
    return {"message": f'"{instance.name}" is {"deleted" if args.action == "delete" else "stopped"}.'}


def _describe(instance: Instance) -> dict[str, Any]:
    details = instance.details
    version = details.get("os.osVersion") or details.get("os", {}).get("osVersion")
    return {
        "name": instance.name,
        "running": instance.is_running,
        "deviceType": details.get("deviceType"),
        "osVersion": version,
    }
