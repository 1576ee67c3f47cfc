"""The sources keep to the table of folders in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOP = ("harness", "include", "ops", "python", "reference", "reports")
SOURCES = [
    file.relative_to(ROOT)
    for top in TOP
    for file in (ROOT / top).rglob("*")
    if file.suffix in (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
]


def rules():
    """Each folder, with all the paths that it may include. A row that names a later one raises KeyError."""
    section = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("\n## ")[0]
    allowed = {}
    for folder, named in re.findall(r"^\| `([\w/]+)` \|.*\|(.*)\|$", section, re.MULTILINE):
        paths = re.findall(r"`(.+?)`", named)
        allowed[folder] = {folder, *paths}.union(*(allowed[path] for path in paths if not Path(path).suffix))
    return allowed


def includes(source):
    """The project's own files that it names."""
    for name in re.findall(r'^\s*#\s*include ["<](.+?)[">]', (ROOT / source).read_text(), re.MULTILINE):
        for folder in (ROOT, ROOT / "include", ROOT / source.parent):
            if (folder / name).is_file():
                yield (folder / name).resolve().relative_to(ROOT.resolve())


def test_every_source_includes_only_what_its_folder_may():
    allowed = rules()
    found = []
    for source in SOURCES:
        (folder,) = (folder for folder in allowed if source.is_relative_to(folder))
        found += [(source, header, any(map(header.is_relative_to, allowed[folder]))) for header in includes(source)]
    assert len(found) > len(SOURCES)
    assert [f"{source} includes {header}" for source, header, may in found if not may] == []


def test_every_row_is_a_folder_of_sources():
    assert [folder for folder in rules() if not any(source.is_relative_to(folder) for source in SOURCES)] == []
