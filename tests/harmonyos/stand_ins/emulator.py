"""A stand-in for Emulator. Like the real one, it may fail with the exit code 0."""

import json
import os
import time

from .device import new_device
from .shared import need, options

IMAGE = ("-deviceType", "-osVersion")
TYPES = {"phone", "foldable", "widefold", "triplefold", "tablet", "2in1", "2in1 foldable", "tv", "wearable"}
KEY = "127.0.0.1:5555"


def run(world, root, words):
    need(os.environ.get("DEVECO_SDK_HOME") == f"{root}/sdk", "DEVECO_SDK_HOME must be the sdk folder")
    need(words[0] != "-license", "only the person may accept the licence")
    with world as state:
        print(state.get("emulator_says") or answer(state, *words), flush=True)
    while words[0] == "-start" and KEY in world.get("devices"):
        time.sleep(0.1)
    return 0


def image_of(state, given):
    need(given.get("-deviceType") in TYPES and "-osVersion" in given, "an image is a deviceType and an osVersion")
    wanted = [given[flag] for flag in IMAGE]
    return next((image for image in state["images"] if [image["deviceType"], image["osVersion"]] == wanted), {})


def answer(state, *words):
    emulators, devices = state["emulators"], state["devices"]
    running = devices.get(KEY, {}).get("params", {}).get("ohos.qemu.hvd.name")
    if words[0] in ("-start", "-install") and not state["licence_accepted"]:
        return "Read and accept the license agreement first."
    match words:
        case ["-list"]:
            return "\n".join(emulators) or "[Empty]"
        case ["-list", "-details"] if state.get("old_emulator"):
            return "Invalid command"
        case ["-list", "-details"]:
            places = {name: {"instancePath": f"/hvd/{name}", "imageRoot": "/images"} for name in emulators}
            return json.dumps(
                [
                    {"name": name, "isRunning": str(name == running).lower(), **places[name], **more}
                    for name, more in emulators.items()
                ],
                indent=2,
            )
        case ["-start", name, *rest] if name in emulators:
            given = options(rest, ("-instancePath", "-imageRoot"), ("-noWindow",))
            need(given.get("-instancePath", "/hvd") == "/hvd", "-instancePath is the folder around the instance")
            need("-noWindow" in given or os.uname().sysname != "Linux", "there is no display")
            devices[KEY] = new_device(name)
            return ""
        case ["-stop", name] if name == running:
            del devices[KEY]
            return ""
        case ["-create", name, *rest]:
            image = image_of(state, options(rest, (*IMAGE, "-memory", "-storage"), ("-force",)))
            if image.get("downloaded") != "true":
                return "Device create fail"
            emulators[name] = {"deviceType": image["deviceType"], "os.osVersion": image["osVersion"]}
            return "Device create success."
        case ["-delete", name, "-force"] if name != running:
            del emulators[name]
            return ""
        case ["-imageList", *rest]:
            given = options(rest, ("-deviceType", "-downloaded"))
            return json.dumps([one for one in state["images"] if all(one[flag[1:]] == given[flag] for flag in given)])
        case ["-install" | "-uninstall" as subcommand, *rest, "-force"]:
            image_of(state, options(rest, IMAGE))["downloaded"] = str(subcommand == "-install").lower()
            return ""
    return need(False, "not a documented command line of Emulator, or not in this state")
