"""A process that has imported PyTorch, and forks each worker of `check`, which then need not import it.

The runner starts a worker as usual. That process hands its descriptors over, and stands in for the forked one: see
harness/worker/stand_in.hpp. The warm parent runs none of the user's code, and starts no CUDA.
"""

import atexit
import contextlib
import fcntl
import importlib
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Any, ClassVar

from .collector import kept_for_good

VARIABLE = "OPDIFF_WARM_PARENT"
DESCRIPTORS = range(5)  # The standard three, and those of harness/worker/link.hpp.
IF_IN_USE = ("triton", "triton.language", "torch._dynamo", "pytest")
NUMBER = struct.Struct("i")


class Parent:
    """As the caller of `check` holds it. It ends when its standard input is closed, so also when the caller dies."""

    current: ClassVar["Parent | None"] = None
    lock = threading.Lock()

    def __init__(self, setting: tuple[dict[str, str], list[str]]) -> None:
        self.setting, self.owner = setting, os.getpid()
        self.address = f"opdiff-{os.urandom(12).hex()}"
        start = "import sys; sys.path[0] = sys.argv[1]; import opdiff.warm as w; w.serve()"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind("\0" + self.address)
            listener.listen(64)
            package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", start, package, str(listener.fileno()), *setting[1]],
                env={"OMP_WAIT_POLICY": "passive", **setting[0]},  # As the runner sets it.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )
        atexit.register(self.end)
        assert self.process.stdout is not None
        self.process.stdout.read()  # Until it is ready, or a worker that waits for it would seem to hang.

    def end(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.communicate()

    @classmethod
    def variables(cls) -> dict[str, str]:
        """For the runner's environment. Libraries read theirs as they load, so a change to it takes a new parent."""
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        setting = environment, [name for name in IF_IN_USE if name in sys.modules]
        with cls.lock:
            parent = cls.current if cls.current and cls.current.owner == os.getpid() else None
            if parent is None or parent.setting != setting or parent.process.poll() is not None:
                if parent and parent.process.stdin:
                    parent.process.stdin.close()  # It ends once the workers of other threads have.
                    parent.process.stdin = None
                parent = cls.current = Parent(setting)
            return {VARIABLE: parent.address}


@dataclass(frozen=True)
class Request:
    module: str
    folder: str
    arguments: list[str]
    variables: dict[str, str]
    group: int
    descriptors: list[int]


def receive(link: socket.socket) -> Request | None:
    pid, uid, _ = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i")))
    if uid != os.getuid():
        return None
    descriptors: list[int] = []
    try:
        length, descriptors, *_ = socket.recv_fds(link, NUMBER.size, len(DESCRIPTORS))
        words = link.recv(NUMBER.unpack(length)[0], socket.MSG_WAITALL)
        module, folder, count, *rest = os.fsdecode(words).split("\0")
        variables = dict(each.split("=", 1) for each in rest[int(count) :] if "=" in each[1:])
        return Request(module, folder, rest[: int(count)], variables, os.getpgid(pid), descriptors)
    except (OSError, ValueError, struct.error):  # It was killed as it asked.
        for each in descriptors:
            os.close(each)
        return None


def fork_workers(listener: socket.socket) -> Request:
    """Returns only in a worker."""
    links: dict[int, socket.socket] = {}
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A notebook goes on after one.
    sources: list[Any] = [sys.stdin, listener]
    while sources or links:
        ready = select.select([*sources, woken, *links.values()], [], [])[0]
        if woken in ready:
            woken.recv(4096)
        for pid, link in list(links.items()):
            if link in ready:  # Its stand-in has been killed.
                os.kill(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, 0 if link in ready else os.WNOHANG)
            if ended:
                with contextlib.suppress(OSError), links.pop(pid):
                    link.sendall(NUMBER.pack(status))
        if sys.stdin in ready:
            sources.clear()
            listener.close()
        elif listener in ready:
            link = listener.accept()[0]
            if (request := receive(link)) is None:
                link.close()
                continue
            if (pid := os.fork()) == 0:
                signal.set_wakeup_fd(-1)
                for each in (listener, woken, waker, link, *links.values()):
                    each.close()
                return request
            for descriptor in request.descriptors:
                os.close(descriptor)
            links[pid] = link
            with contextlib.suppress(OSError):
                link.sendall(NUMBER.pack(pid))
    os._exit(0)


def become_worker(request: Request) -> None:
    """As harness/worker/main/main.cpp prepares one."""
    lifted = [fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in request.descriptors]
    for each in request.descriptors:
        os.close(each)
    for number, each in zip(DESCRIPTORS, lifted, strict=True):
        os.dup2(each, number)
        os.close(each)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.setpgid(0, request.group)  # So that what it starts is killed with it.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")
    os.chdir(request.folder)
    os.environ.clear()
    os.environ.update(request.variables)
    sys.argv = ["-c", *request.arguments]


def serve() -> None:
    # No library may open a file under a number that a worker's descriptors will take.
    listener = socket.socket(fileno=int(sys.argv[2]))
    held = [os.open(os.devnull, os.O_RDONLY) for _ in DESCRIPTORS]
    with kept_for_good():
        for module in ("torch", "opdiff.worker", "opdiff.ops_worker", "opdiff.side", "opdiff.recording.answers"):
            importlib.import_module(module)
        # Autograd and PyTorch's formulas import this when they are first called.
        for module in ("torch.fx.experimental.symbolic_shapes", *sys.argv[3:]):
            importlib.import_module(module)
        importlib.import_module("opdiff.program").built_in_signatures()
    for each in held:
        if each not in DESCRIPTORS:
            os.close(each)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    request = fork_workers(listener)
    become_worker(request)
    importlib.import_module(f"opdiff.{request.module}").main()
    atexit._run_exitfuncs()
    os._exit(0)  # To take PyTorch's modules apart would cost more than the worker's whole start.
