import ast
from graphlib import CycleError, TopologicalSorter

import pytest
import yaml

from tests.cli_runner import ROOT


def read_imports(path):
    """Return the dotted names that a module imports at any depth. `from a import b` gives both `a` and `a.b`."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
    return names


def find_subpackage_cycle(package_directory):
    """Return a cycle of imports between subpackages, direct or through top-level modules, or None."""
    imports = {}  # by subpackage or top-level module
    for path in package_directory.rglob("*.py"):
        component = path.relative_to(package_directory).parts[0].removesuffix(".py")
        names = (name.split(".") for name in read_imports(path) if name.startswith(f"{package_directory.name}."))
        imports.setdefault(component, set()).update(parts[1] for parts in names)
    subpackages = {name for name in imports if (package_directory / name).is_dir()}
    dependencies = {}
    for subpackage in subpackages:
        reachable, pending = set(), set(imports[subpackage])
        while pending:
            reachable.add(component := pending.pop())
            if component not in subpackages:
                pending |= imports.get(component, set()) - reachable
        dependencies[subpackage] = (reachable & subpackages) - {subpackage}
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize(
    ("package", "forbidden"), [("loaders", {"udfs", "warehouse"}), ("udfs", {"loaders", "warehouse", "pathlib"})]
)
def test_packages_import_only_what_the_architecture_allows(package, forbidden):
    for path in (ROOT / package).rglob("*.py"):
        assert not forbidden & {name.split(".")[0] for name in read_imports(path)}, path


def test_the_subpackages_of_loaders_have_no_import_cycle():
    assert find_subpackage_cycle(ROOT / "loaders") is None


def test_a_cycle_through_a_top_level_module_and_a_deferred_import_is_detected(tmp_path):
    sources = {
        "first/a.py": "from package import bridge",
        "bridge.py": "def run():\n    import package.second.b",
        "second/b.py": "from package.first.a import bridge",
    }
    for name, source in sources.items():
        (tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "package" / name).write_text(source)
    assert set(find_subpackage_cycle(tmp_path / "package")) == {"first", "second"}


def test_every_model_is_described():
    files = [yaml.safe_load(path.read_text("utf-8")) for path in (ROOT / "models").rglob("*.yml")]
    described = {model["name"] for file in files for model in file.get("models", []) if model.get("description")}
    assert described == {path.stem for path in (ROOT / "models").rglob("*.sql")}


def test_no_kernel_uses_numbas_default_cache_directory():
    """That cache is not verified, and needs a writable installation or home."""
    sources = [path for package in ("loaders", "udfs", "warehouse") for path in (ROOT / package).rglob("*.py")]
    assert [path for path in sources if "cache=True" in path.read_text("utf-8")] == []
