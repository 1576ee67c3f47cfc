"""The terminal, junit.xml and summary.md, and text that stays text in them."""

import json
import os
import pty
import subprocess

from markdown_it import MarkdownIt

NAME = "</script><img src=x> ``` | [a](b) & ]]> \x1b[31m\x01\n# \u202e\uffff é"
SHOWN = r"</script><img src=x> ``` | [a](b) & ]]> \x1b[31m\x01\x0a# \u202e\uffff é"
TEXT = os.fsdecode(b"<b>bad \xff\xc3 bytes\x1b]0;title\x07")
TEXT_SHOWN = "<b>bad \ufffd\ufffd bytes" + r"\x1b]0;title\x07"


def test_names_and_messages_stay_text(job):
    job.write(job.case(1, name=NAME), 2, 3)
    run = job("out", ON_1="fail", ON_2="abort", ON_3="decline", TEXT=TEXT)
    assert run.results[0]["case"] == NAME
    assert SHOWN in run.stdout and TEXT_SHOWN in run.stdout
    assert not set(run.stdout + run.markdown) & set("\x1b\x01\x07\u202e")
    assert run.junit.find(".//testcase").get("name") == SHOWN
    assert all(TEXT_SHOWN in failure.text for failure in run.junit.iter("failure"))

    inline = [child for token in MarkdownIt().parse(run.markdown) for child in token.children or []]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert any(token.content.startswith(SHOWN) for token in inline)


def test_a_name_that_is_not_utf8_still_matches_its_baseline(job):
    script = {"VARIANTS": os.fsdecode(b"v\xff"), "VERSION": os.fsdecode(b"\xfe"), "ON_1": "wrong"}
    job("old", **script)
    run = job("new", "--baseline", "old", **script)
    assert run.changes == {"n1/v\ufffd": "still_failing"}
    assert run.report["comparison"]["environment"] == []


def test_a_pipe_gets_plain_lines_with_all_that_a_finding_needs(job):
    run = job("out", ON_1="abort", ON_2="decline", ON_3="decline", TEXT="last words")
    for part in ("crash    n1 on", "signal: SIGABRT", "last output:", "last words", "backtrace:", "reproduce: "):
        assert part in run.stdout
    assert f"2 on {job.backend}: " in run.stdout
    assert "FAILED: 1 finding in 4 results" in run.stdout
    assert "\x1b" not in run.stdout and "[0/4]" not in run.stdout


def test_a_terminal_gets_a_live_line_that_is_erased_at_the_end(job):
    ours, theirs = pty.openpty()
    command = [job.opdiff.program, *job.arguments("out")]
    subprocess.run(command, cwd=job.folder, stdout=theirs, env={**os.environ, "TERM": "xterm"}, check=True)
    shown = b""
    while b"Report:" not in shown:
        shown += os.read(ours, 1 << 16)
    for end in (ours, theirs):
        os.close(end)
    assert b"\r\x1b[K[0/4] 0 findings" in shown
    assert b"/4]" not in shown[shown.index(b"PASSED") :]


def test_plots_past_what_memory_keeps_come_back_whole(job):
    job.write(job.case(1024, inputs={"input": [32, 32]}))
    report = job("one", ON_1024="wrong").report
    report["results"] = [{**report["results"][0], "case": f"c{index:04}"} for index in range(1200)]
    (job.folder / "many.json").write_text(json.dumps(report))
    assert job.opdiff("merge", "many.json", "--report", "out").status == 1
    assert json.loads((job.folder / "out/report.json").read_text())["results"] == report["results"]
    assert (job.folder / "out/index.html").stat().st_size < 4.5 * 2**20


def test_many_reasons_to_skip_are_listed_only_if_asked_for_or_nothing_ran(job):
    more = [f"--backend={job.backend}:{option}" for option in "ab"]
    brief = job("out", *more, ON_1="decline", TEXT="not today").stdout
    assert "not today" not in brief
    assert "Skipped for 3 reasons" in brief
    assert len(brief.splitlines()) == 4
    assert job("out", *more, "--verbose", ON_1="decline", TEXT="not today").stdout.count("\n  1 on ") == 3
    assert "not today" in job("out", ON_1="decline", TEXT="not today").stdout
    job.write(1)
    assert job("out", *more, ON_1="decline", TEXT="not today").stdout.count("not today") == 3
