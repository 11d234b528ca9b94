import ast
import graphlib
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import synloom

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "sim_models": set(),
    "rtl": {"sim_models"},
    "driver": {"rtl", "sim_models"},
    "boards": {"rtl", "sim_models"},
    "testbench": {"boards", "driver", "rtl", "sim_models"},
    "host": {"testbench", "boards", "driver", "rtl", "sim_models"},
}
HOST = ["support", "data", "devices", "networks", "runs", "engines", "api", "studies", "cli"]
"""Each imports only those before it."""
SOURCES = [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")]


def imports(path):
    """(dotted module within the project, name) of each of a file's project imports."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("synloom") for alias in node.names), path
        elif isinstance(node, ast.ImportFrom):
            assert not (node.module or "").startswith("synloom"), path
            if node.level:
                module = [
                    *package[: len(package) - node.level + 1],
                    *(node.module or "").split("."),
                ]
                yield from ((".".join(filter(None, module)), alias.name) for alias in node.names)


def test_imports_point_down():
    for path in SOURCES:
        layer = path.relative_to(ROOT).parts[0]
        for module, _ in imports(path):
            assert module.split(".")[0] in MAY_IMPORT[layer] | {layer}, (path, module)


def home(module, name):
    """The file that a name is imported from."""
    base = ROOT / module.replace(".", "/")
    places = base / f"{name}.py", base / name / "__init__.py", base / "__init__.py"
    return next(filter(Path.exists, places), base.with_suffix(".py"))


def test_the_parts_of_host_import_only_those_below():
    parts = {path.stem for path in (ROOT / "host").iterdir()} - {"__init__", "__pycache__"}
    assert parts == set(HOST)
    for path in (ROOT / "host").rglob("*.py"):
        for module, name in imports(path):
            if module.startswith("host"):
                own, other = (
                    Path(file.relative_to(ROOT).parts[1]).stem
                    for file in (path, home(module, name))
                )
                assert HOST.index(other) <= HOST.index(own), (path, module)


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count, and so do the register's."""
    graph = {path: {home(*found) for found in imports(path)} for path in SOURCES}
    engines = ROOT / "host/engines"
    graph[engines / "register.py"] |= set(engines.glob("*/__init__.py"))
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(SOURCES)


def test_gateware_takes_no_algorithm_from_the_golden_models():
    for path in (ROOT / "rtl").rglob("*.py"):
        for module, name in imports(path):
            if module.startswith("sim_models"):
                source = home(module, name).read_text("utf-8")
                algorithm = re.search(r"numba|@compiled|@kernel", source)
                assert name.isupper() or not algorithm, (path, name)


def test_every_subpackage_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(["synloom", *path.relative_to(ROOT).parts[:-1]]) for path in SOURCES}
    assert set(listed) == found | {"synloom"}


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    files = [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*") if path.is_file()]
    wanted = {f"synloom/{p.relative_to(ROOT)}" for p in files if "__pycache__" not in p.parts}
    assert wanted <= names
    program = "import synloom; print(synloom.__file__, synloom.check('zvn').match)"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path / "site", capture_output=True, text=True
    )
    assert done.stdout.split() == [str(tmp_path / "site/synloom/__init__.py"), "True"], done.stderr


def test_every_public_name_resolves():
    assert all(callable(getattr(synloom, name)) for name in synloom.__all__)


def test_a_type_checker_knows_every_public_name(tmp_path):
    (tmp_path / "synloom").symlink_to(ROOT)
    lines = [f"reveal_type(synloom.{name})" for name in synloom.__all__]
    (tmp_path / "user.py").write_text("\n".join(["import synloom", *lines, "synloom.rnu"]))
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages"]
    command = [sys.executable, "-m", "mypy", *options, "user.py"]
    told = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert told.count('Revealed type is "def (') == len(lines), told
    assert 'no attribute "rnu"' in told


def test_an_edit_to_a_called_file_discards_compiled_code(tmp_path):
    """Even one that keeps the file's size and date, as an installer may."""
    models = tmp_path / "models"
    models.mkdir()
    shutil.copy(ROOT / "sim_models/compiling.py", models)
    start = "from .compiling import compiled\n"
    outer = "from .inner import inner\n@compiled()\ndef outer(): return inner()"
    (models / "outer.py").write_text(start + outer)
    program = "from models.outer import outer; print(outer(), len(outer.stats.cache_hits))"

    def run(value):
        (models / "inner.py").write_text(f"{start}@compiled()\ndef inner(): return {value}")
        os.utime(models / "inner.py", (0, 0))
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path).split()

    assert [run(1), run(1), run(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_no_code_is_cached_behind_the_back_of_compiling():
    cached = [path.name for path in SOURCES if "cache=True" in path.read_text("utf-8")]
    assert cached == ["compiling.py"]


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from synloom.host.cli import main; main(['--help'], standalone_mode=False); "
        "print({'numpy', 'amaranth', 'pydantic', 'rich'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "set()"


@pytest.mark.parametrize("name", ["protocol_tables", "key_tables"])
def test_the_generated_pages_are_of_the_present_code(name):
    script = runpy.run_path(str(ROOT / f"scripts/{name}.py"))
    assert script["regenerated"]() == script["PAGE"].read_text("utf-8")


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for name, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if part else [""]
            anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]
            assert part in anchors, (page.name, name, part)


def test_the_golden_model_and_rtl_need_neither_cocotb_nor_posix_modules():
    script = """
import sys
sys.modules.update(dict.fromkeys(["cocotb", "cocotb_tools", "termios", "tty", "pty", "resource"]))
import synloom
assert synloom.check("zvn", on="rtl", epochs=1).match
synloom.check("zvn", on="cocotb", epochs=1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "SynloomError: cocotb was not found" in done.stderr.splitlines()[-1]
