"""A compiler launcher for a second build, which copies each object that the first compiled by the same command.

usage: reuse_objects.py FIRST_BUILD COMPILER ARGUMENT...
It runs in the second build's folder, and lists there, in compiled.txt, each source that it had to compile after all.
"""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path


def option(command, name):
    return command[command.index(name) + 1] if name in command else None


def essence(command, build):
    """Without the build's own folder, and the options that only write a list of headers."""
    dropped = {"-MD", "-MT", "-MF", option(command, "-MF"), option(command, "-o")}
    return [word.replace(str(build), "") for word in command if word not in dropped]


first, command = Path(sys.argv[1]), sys.argv[2:]
target = option(command, "-o")
for entry in json.loads((first / "compile_commands.json").read_text()):
    if target not in entry["command"]:
        continue
    earlier = shlex.split(entry["command"])
    built = Path(entry["directory"], option(earlier, "-o"))
    if built.exists() and essence(earlier, first) == essence(command, Path.cwd()):
        shutil.copy(built, target)
        if headers := option(command, "-MF"):
            Path(headers).write_text(f"{target}:\n")
        sys.exit()
with open("compiled.txt", "a") as log:
    print(command[-1], file=log)
os.execvp(command[0], command)
