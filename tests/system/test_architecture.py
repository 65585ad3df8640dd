"""What docs/architecture.md and CONTRIBUTING.md say of the code, beyond the layers that import-linter checks."""

import ast
import re
import tomllib
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support.paths import ROOT

SOURCE_FOLDERS = ("labctl", "drivers", "protocols", "simulators")


def trees_in(*folders):
    return [ast.parse(file.read_bytes()) for folder in folders for file in (ROOT / folder).rglob("*.py")]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("labctl", "labctl_drivers", "labctl_protocols", "labctl_simulators", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a circle raises an error that names it
    assert order.index("labctl.errors") < order.index("labctl.cli")


def test_each_class_name_has_one_meaning():
    names = Counter(
        node.name for tree in trees_in(*SOURCE_FOLDERS) for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert names["Scale"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_no_test_file_imports_another():
    imports = [node for tree in trees_in("tests") for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    from_tests = {node.module for node in imports if node.level or node.module.startswith("tests")}
    assert {module.split(".")[1] for module in from_tests} == {"support"}


def test_each_file_that_the_guides_name_exists():
    files = [file.as_posix() for folder in (*SOURCE_FOLDERS, "tests") for file in (ROOT / folder).rglob("*")]
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in ("docs/architecture.md", "CONTRIBUTING.md"))
    named = {name for name in re.findall(r"`([\w/]+\.(?:pyi?|html))`", text) if "NAME" not in name}
    assert len(named) > 30
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_wheel_has_every_package():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    packages = [
        ".".join([name, *file.parent.relative_to(ROOT / folder).parts])
        for name, folder in setuptools["package-dir"].items()
        for file in (ROOT / folder).rglob("__init__.py")
    ]
    assert sorted(packages) == sorted(setuptools["packages"])
