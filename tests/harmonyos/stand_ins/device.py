"""A stand-in for a device's commands, and for one app: a counter with a button and a text field.

The app follows the page in its package: `this.count += N` is what a tap adds, and a `throw` crashes it.
"""

import json
import os
import re

from .shared import need, options, read, write

COMMANDS = ("aa", "bm", "hidumper", "hilog", "mkdir", "param", "pidof", "rm", "snapshot_display", "uitest")
PID = 4321
BUTTON, FIELD = (400, 900, 800, 1100), (100, 1300, 1100, 1500)
PNG, JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0"
WINDOWS = """\
-------------------------------------ScreenGroup 0-------------------------------------
WindowName           DisplayId Pid     WinId Type Mode Flag ZOrd Orientation [ x    y    w    h    ]
SCBStatusBar11       0         900     7     2108 102  0    2    0           [ 0    0    1200 100  ]
counter0             0         4321    31    1    1    0    1    0           [ 0    0    1200 2600 ]
---------------------------------------------------------------------------------------
gallery0             0         1777    28    1    1    0    -1   0           [ 0    0    1200 2600 ]
Focus window: 31
total window num: 3
"""


def new_device(emulator=None, state="Connected"):
    params = {"const.product.name": "Stand-in Phone", "bootevent.boot.completed": "true"}
    params |= {"ohos.qemu.hvd.name": emulator} if emulator else {}
    return {"state": state, "params": params, "apps": {}, "running": None, "log": [], "crashes": {}}


def node(kind, bounds, *children, **more):
    attributes = {"type": kind, "bounds": "[{},{}][{},{}]".format(*bounds), "text": "", "id": "", "clickable": "false"}
    return {"attributes": {**attributes, "enabled": "true", "visible": "true", **more}, "children": list(children)}


def is_inside(bounds, x, y):
    return bounds[0] <= int(x) < bounds[2] and bounds[1] <= int(y) < bounds[3]


class Device:
    def __init__(self, state, disk):
        self.state, self.disk = state, disk

    def file(self, remote):
        need(re.fullmatch(r"/data/local/tmp(/[\w-][\w.-]*)+", remote), "the shell may write only in /data/local/tmp")
        return self.disk + remote

    def mkdir(self, folder):
        os.makedirs(self.file(folder))  # noqa: PTH103
        return ""

    def rm(self, flags, path):
        import shutil

        need(flags == "-rf", "rm takes -rf")
        try:
            os.remove(self.file(path))  # noqa: PTH107
        except OSError:
            shutil.rmtree(self.file(path), ignore_errors=True)
        return ""

    def param(self, subcommand, key):
        need(subcommand == "get", "param takes get")
        return self.state["params"].get(key, f'Get parameter "{key}" fail! errNum is:106!') + " \n"

    def pidof(self, bundle):
        return f"{PID}\n" if (self.state["running"] or {}).get("bundle") == bundle else ""

    def install(self, texts):
        packages = [json.loads(text) for text in texts]
        refusal = "error: failed to install bundle. "
        if "ohos.qemu.hvd.name" not in self.state["params"] and not all(one.get("signed") for one in packages):
            return refusal + "code:9568320 error: no signature file."
        if {name for one in packages for name in one["needs"]} - {one["module"] for one in packages}:
            return refusal + "code:9568305 error: dependent module does not exist."
        self.state["apps"][packages[0]["bundle"]] = next(one["page"] for one in packages if one["page"])
        return "install bundle successfully."

    def bm(self, *words):
        match words:
            case ["install", "-p", folder]:
                return self.install(read(entry.path) for entry in os.scandir(self.file(folder))) + "\n"
            case ["dump", "-n", bundle] if bundle in self.state["apps"]:
                return f"{bundle}:\n" + json.dumps({"hapModuleInfos": [{"mainElementName": "EntryAbility"}]}, indent=4)
            case ["dump", "-n", _]:
                return "error: failed to get information and the parameters may be wrong.\n"
        return need(False, "not a documented command line of bm")

    def aa(self, subcommand, *words):
        if subcommand == "force-stop":
            (bundle,) = words
            self.state["running"] = None if self.pidof(bundle) else self.state["running"]
            return "force stop process successfully.\n"
        given = options(words, ("-a", "-b", "-m"))
        need(subcommand == "start" and {"-a", "-b"} <= given.keys(), "not a documented command line of aa")
        if given["-b"] not in self.state["apps"] or given["-a"] != "EntryAbility":
            return "error: failed to start ability.\nError Code:10104001  Error Message:The ability does not exist\n"
        if not self.pidof(given["-b"]):
            self.state["running"] = {"bundle": given["-b"], "count": 0, "typed": ""}
            self.run_code("aboutToAppear")
        return "start ability successfully.\n"

    def run_code(self, method):
        app = self.state["running"]
        code = next((line for line in self.state["apps"][app["bundle"]].splitlines() if method in line), "")
        if thrown := re.search(r"throw new Error\('(.*?)'\)", code):
            name = f"jscrash-{app['bundle']}-20020045-{20260301120000 + len(self.state['crashes'])}"
            self.state["crashes"][name] = f"Module name:{app['bundle']}\nReason:Error\nError message:{thrown[1]}\n"
            self.state["running"] = None
        elif step := re.search(r"this\.count \+= (\d+)", code):
            app["count"] += int(step[1])
            line = f"03-01 12:00:00.000  {PID}  {PID} I A00000/{app['bundle']}/Counter: count is now {app['count']}"
            self.state["log"].append(line)

    def hidumper(self, *words):
        if words == ("-s", "WindowManagerService", "-a", "-a"):
            return WINDOWS
        asked = re.fullmatch(r"-p Faultlogger(?: -f (\S+))?", words[-1])
        need(words[:-1] == ("-s", "1201", "-a") and asked, "not a documented command line of hidumper")
        head, crashes = (
            "\n----------[ability]----------\n\n\n----------HiviewService----------\n",
            self.state["crashes"],
        )
        if asked[1]:
            return head + crashes.get(asked[1], "Fail to dump the log.\n")
        return head + (
            "\n".join(["Fault log list:", "******", *crashes, "******\n"]) if crashes else "No fault log exist.\n"
        )

    def hilog(self, *words):
        given = options(words, ("-z", "-L", "-T", "-D"), ("-x",))
        need(("-x" in given) != ("-z" in given), "hilog needs one of -x and -z, or it never ends")
        wanted = {flag: given[flag].split(",") for flag in ("-L", "-T", "-D") if flag in given}
        need(set(wanted.get("-L", ())) <= set("DIWEF") and len(wanted.get("-D", ())) <= 5, "not a filter of hilog")
        wanted |= {"-D": [int(domain, 16) for domain in wanted["-D"]]} if "-D" in wanted else {}

        def passes(line):
            level, kind, domain, names = re.search(r" ([DIWEF]) (\w)(\w{5})/(.*?): ", line).groups()
            own = {"-L": level, "-T": names.rpartition("/")[2], "-D": int(domain, 16) + (kind != "A") * 0xD000000}
            return all(own[flag] in values for flag, values in wanted.items())

        return "".join(f"{line}\n" for line in self.state["log"] if passes(line))

    def layout(self):
        screen, app = (0, 0, 1200, 2600), self.state["running"]
        if not app:
            return node("", screen, node("root", screen, bundleName="com.ohos.sceneboard"))
        column = node(
            "Column",
            screen,
            node("Text", (100, 500, 1100, 700), text=f"Count: {app['count']}"),
            node("Button", BUTTON, text="Add", id="add", clickable="true"),
            node("TextInput", FIELD, text=app["typed"], hint="名字", clickable="true"),
        )
        page = {"bundleName": app["bundle"], "abilityName": "EntryAbility", "pagePath": "pages/Index"}
        return node("", screen, node("root", screen, column, **page))

    def snapshot_display(self, flag, path):
        need(flag == "-f" and path.endswith(".jpeg"), "snapshot_display takes -f and a .jpeg")
        write(self.file(path), JPEG)
        return f"success: snapshot display 0 , write to {path} as jpeg\n"

    def uitest(self, *words):
        match words:
            case ["dumpLayout", "-p", path]:
                write(self.file(path), json.dumps(self.layout(), ensure_ascii=False))
                return f"DumpLayout saved to:{path}\n"
            case ["screenCap", "-p", path]:
                need(not os.access(self.file(path), os.F_OK), "screenCap does not truncate its file")
                write(self.file(path), PNG + json.dumps(self.state["running"]).encode())
                return f"ScreenCap saved to {path}\n"
            case ["uiInput", subcommand, *rest]:
                self.touch(subcommand, rest)
                return "No Error\n"
        return need(False, "not a documented command line of uitest")

    def touch(self, subcommand, words):
        point, velocity = r"[1-9]\d* [1-9]\d*", r"([2-9]\d\d|\d{4}|[1-3]\d{4}|40000)"
        forms = {
            **dict.fromkeys(("click", "doubleClick", "longClick", "inputText"), point),
            **dict.fromkeys(("swipe", "drag", "fling"), rf"{point} {point}( {velocity})?"),
            "dircFling": rf"[0-3]( {velocity}( \d+)?)?",
            "keyEvent": r"Back|Home|Power|\d+( \d+){0,2}",
        }
        numbers = words[:-1] if subcommand == "inputText" else words
        need(
            subcommand in forms and re.fullmatch(forms[subcommand], " ".join(numbers)),
            "not a documented form of uiInput",
        )
        if self.state["running"] and subcommand == "click" and is_inside(BUTTON, *numbers):
            self.run_code("onClick")
        elif self.state["running"] and subcommand == "inputText" and is_inside(FIELD, *numbers):
            self.state["running"]["typed"] += words[-1]
