import ast
import re
import runpy
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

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


def test_gateware_takes_no_algorithm_from_the_golden_models():
    for path in (ROOT / "rtl").rglob("*.py"):
        for module, name in imports(path):
            if module.startswith("sim_models"):
                home = ROOT / module.replace(".", "/")
                source = (home / name if home.is_dir() else home).with_suffix(".py")
                assert name.isupper() or "numba" not in source.read_text("utf-8"), (path, name)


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


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from synloom.host.cli import main; main(['--help'], standalone_mode=False); "
        "print({'numpy', 'amaranth', 'pydantic', 'rich'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "set()"


def test_the_protocol_page_shows_the_present_layouts():
    script = runpy.run_path(str(ROOT / "scripts/protocol_tables.py"))
    assert script["regenerated"]() == script["PAGE"].read_text("utf-8")


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
