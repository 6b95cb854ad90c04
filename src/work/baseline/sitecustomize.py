# Python loads this at its start in a base run. An environment outside the checkout may have the project installed from
# the checkout, so this leads its imports to the copy, and reports what still comes from today's code.
from __future__ import annotations

import atexit
import os
import sys


def guard(original: str, copy: str, report: str) -> None:
    def is_original(path: object) -> bool:
        return isinstance(path, str) and (os.path.realpath(path) + os.sep).startswith(original + os.sep)

    def moved(path: str) -> str:
        return copy + os.path.realpath(path)[len(original):] if is_original(path) else path

    def tell(text: str) -> None:
        with open(report, "w") as file:
            file.write(text)

    sys.path[:] = [moved(path) for path in sys.path]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(finder, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for folders in getattr(finder, "NAMESPACES", {}).values():
                folders[:] = [moved(path) for path in folders]

    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder):
            origin = os.path.join(folder, name, "direct_url.json")
            if name.endswith(".dist-info") and os.path.exists(origin):
                import json
                from urllib.parse import unquote, urlparse

                with open(origin) as file:
                    install = json.load(file)
                is_copy = "dir_info" in install and not install["dir_info"].get("editable")
                if is_copy and is_original(unquote(urlparse(install["url"]).path)):
                    tell(name.split("-")[0] + " is installed as a copy, which may hold today's code")

    @atexit.register
    def look_at_modules() -> None:
        for module in list(sys.modules.values()):
            file = vars(module).get("__file__") if type(module) is type(sys) else None
            if is_original(file):
                return tell("Python has loaded today's " + os.path.relpath(os.path.realpath(str(file)), original))


def load_next() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != os.path.dirname(__file__)])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


guard(*(os.environ["TERMKEEP_BASE_" + name] for name in ("ORIGINAL", "COPY", "REPORT")))
load_next()
