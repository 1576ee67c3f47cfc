"""The promise as a whole: after any sequence of steps, the job is green only if a fresh, whole run would be."""

import functools
import random
import signal
from collections import Counter

import pytest

from .conftest import compile_plugin

LENGTHS = {"lazy": (1, 2), "linked": (3, 4), "plugin": (5, 6)}
FAULTS = ("right", "slight", "gross", "crash", "decline")
SHARDS = 3
# What each fault in the baseline lets pass. A fault that is no longer checked is only a note.
EXCUSES = {
    "right": {"right"},
    "slight": {"right", "slight", "decline"},
    "gross": {"right", "slight", "gross", "decline"},
    "crash": {"right", "crash", "decline"},
    "decline": {"right", "decline"},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")

    @functools.cache
    def build(part, length, fault):
        flags = [f"-DPART={part}", f"-DAT={length}", f"-DFAULT={fault}", f"-Wl,-soname,{part}.so"]
        if part == "plugin":
            flags += ["-DIS_PLUGIN", build("linked", 0, "right"), "-Wl,-rpath,$ORIGIN"]
        return compile_plugin("three_parts.c", folder / f"{part}-{length}-{fault}.so", *flags)

    return build


class Team:
    """People and machines at work on one kernel. `faults` is the truth, by length."""

    def __init__(self, job, built, seed):
        self.job, self.built, self.random = job, built, random.Random(seed)
        self.faults = dict.fromkeys(range(1, 7), "right")
        self.accepted = None
        self.faults_in = {}  # For each folder, the faults when a run last finished there.
        self.steps = []
        self.seen = Counter()
        job.backend = "./plugin.so"
        job.write(*self.faults)
        for part in LENGTHS:
            self.install(part, 0, "right")

    def install(self, part, length, fault):
        (self.job.folder / "new.so").write_bytes(self.built(part, length * (fault != "right"), fault).read_bytes())
        (self.job.folder / "new.so").rename(self.job.folder / f"{part}.so")
        self.faults |= {each: fault if each == length else "right" for each in LENGTHS[part]}

    def command(self, *arguments, env=None):
        status = self.job.opdiff(*arguments, env=env).status
        self.steps.append(f"{env or ''} {' '.join(map(str, arguments))} -> {status}")
        return status

    def against_baseline(self):
        return ["--baseline", "baseline.json"] if self.accepted else []

    def hold_to_the_promise(self, kind, status):
        known = self.accepted or dict.fromkeys(self.faults, "decline")
        deserved = all(fault in EXCUSES[known[length]] for length, fault in self.faults.items())
        fresh = self.command("run", "cases.json", "--backend", self.job.backend, *self.against_baseline())
        story = "\n".join(self.steps)
        assert (fresh == 0) == deserved, story
        assert status in (fresh, 2), story  # It may refuse, but not differ.
        self.seen[kind, {0: "green", 1: "red", 2: "refused"}[status]] += 1

    def start(self, folder, *flags):
        """A run that may be killed, and may resume. Gives its status, unless it was killed."""
        resumes = self.random.random() < 0.8
        end = {"KILL_AT": self.random.randrange(7), "KILL_BY": self.random.choice([signal.SIGKILL, signal.SIGTERM])}
        env = {name: str(int(value)) for name, value in end.items()} if self.random.random() < 0.35 else None
        status = self.command(*self.job.arguments(folder, *flags, *["--resume"] * resumes), env=env)
        if status in (0, 1):
            self.faults_in[folder] = dict(self.faults)
        return status if status in (0, 1, 2, 3) else None

    def edit(self):
        part = self.random.choice(list(LENGTHS))
        length, fault = self.random.choice(LENGTHS[part]), self.random.choice(("right", "right", *FAULTS))
        self.install(part, length, fault)
        self.steps.append(f"edit {part}: {fault} at {length}")

    def run(self):
        kind = "resume" if (self.job.folder / "whole/journal.jsonl").exists() else "run"
        if (status := self.start("whole", *self.against_baseline())) is not None:
            self.hold_to_the_promise(kind, status)

    def shard_and_merge(self):
        """Some machines never start, and leave an older report. A merge sees only reports, so one must start."""
        folders = [f"s{index}" for index in range(1, SHARDS + 1)]
        for folder in self.random.sample(folders, self.random.choice([1, SHARDS, SHARDS])):
            if self.start(folder, "--shard", f"{folder[1]}/{SHARDS}") is None and self.random.random() < 0.7:
                self.start(folder, "--shard", f"{folder[1]}/{SHARDS}")
        self.hold_to_the_promise("merge", self.command("merge", *folders, *self.against_baseline()))

    def accept(self):
        unfinished = (self.job.folder / "whole/journal.jsonl").exists()
        if self.command("accept", "whole", "baseline.json") == 0:
            assert not unfinished
            self.accepted = self.faults_in["whole"]


def test_the_job_is_green_only_if_a_fresh_whole_run_would_be(job, built, tmp_path):
    seen = Counter()
    for seed in range(4):
        job.folder = job.opdiff.folder = tmp_path / str(seed)
        job.folder.mkdir()
        team = Team(job, built, seed)
        for step in team.random.choices([team.edit, team.run, team.shard_and_merge, team.accept], [3, 4, 3, 1], k=45):
            step()
        seen += team.seen
    # A program that refused everything would keep the promise too.
    assert {(kind, end) for kind in ("resume", "merge") for end in ("green", "red", "refused")} <= set(seen), seen
