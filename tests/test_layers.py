"""The layers of docs/architecture.md depend on each other one way only."""

import ast
import fnmatch
import graphlib
import re
import subprocess
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import PurePath

import pytest

from support.native import ROOT

ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
DETAIL = ROOT / "include/warpcipher/detail"
PACKAGE = ROOT / "python/warpcipher"
FEATURES = {"message", "pages", "batch", "random", "search", "sealed"}


def layers_under(heading):
    """Each row's patterns, from the lowest layer up."""
    section = ARCHITECTURE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [re.findall(r"`(.+?)`", cell) for cell in re.findall(r"^\| (`.+?) \|", section, re.MULTILINE)]


def rank(path, layers):
    """That of the deepest pattern that has the path or one of its folders. An exact one beats a wildcard."""
    found = [
        (pattern.count("/"), "*" not in pattern, number)
        for number, patterns in enumerate(layers)
        for pattern in patterns
        if fnmatch.fnmatch(path, pattern) or fnmatch.fnmatch(path, f"{pattern}/*")
    ]
    assert found, f"docs/architecture.md has no layer for {path}"
    return max(found)[-1]


def includes():
    """Each source of the core, with each of the project's headers that it includes, but for C's."""
    for folder in (DETAIL, ROOT / "src", ROOT / "python/bindings"):
        for source in folder.rglob("*.*"):
            for name in re.findall(r'^#include "(.+?/.+?(?<!\.h))"', source.read_text(), re.MULTILINE):
                home = {"warpcipher": "include", "bindings": "python"}.get(name.partition("/")[0], "src")
                yield str(source.relative_to(ROOT)), f"{home}/{name}"


def test_the_core_includes_only_from_its_own_layer_and_those_below():
    layers, pairs = layers_under("The core"), list(includes())
    assert len(pairs) > 300
    assert [pair for pair in pairs if rank(pair[1], layers) > rank(pair[0], layers)] == []


def test_a_feature_needs_no_other_but_messages():
    folders = {(source.split("/")[1], header.split("/")[1]) for source, header in includes()}
    assert {used for user, used in folders if user in FEATURES and used in FEATURES - {user}} == {"message"}


def test_the_bindings_use_only_the_c_interface():
    used = {header for source, header in includes() if source.startswith("python/")}
    assert {header.rpartition("/")[0] for header in used} == {"python/bindings"}


@pytest.mark.parametrize("header", sorted(path.name for path in DETAIL.glob("ciphers/*.hpp")))
def test_a_cipher_compiles_with_nothing_from_src(header):
    command = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
    subprocess.run(command, input=f'#include "warpcipher/detail/ciphers/{header}"', text=True, check=True)


def test_a_cipher_that_lacks_a_member_is_not_a_family():
    program = """
        #include "warpcipher/detail/ciphers/lea.hpp"
        struct Lacking : warpcipher::Lea { static void decrypt_one(); };
        static_assert(warpcipher::CipherFamily<warpcipher::Lea> && !warpcipher::CipherFamily<Lacking>);
    """
    command = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
    subprocess.run(command, input=program, text=True, check=True)


def imported_names(node, package):
    """In full, and wherever they stand, except under TYPE_CHECKING."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from imported_names(child, package)


def test_imports_are_found_inside_functions_but_not_where_only_types_need_them():
    source = "if TYPE_CHECKING: import a\nelse: import b\ndef f():\n from .. import c\n from .d import e"
    assert list(imported_names(ast.parse(source), "top.inner")) == ["b", "top.c", "top.inner.d.e"]


@pytest.fixture(scope="module")
def imports():
    """Each source of the package, its folder or module in the root, and each other one that it imports."""
    sources = {path.relative_to(PACKAGE): path for path in PACKAGE.rglob("*.py")}
    parts = {"_core", *(source.parts[0].removesuffix(".py") for source in sources)}
    found = set()
    for source, path in sources.items():
        user = source.parts[0].removesuffix(".py")
        for name in imported_names(
            ast.parse(path.read_text()), ".".join(["warpcipher", *source.parent.parts])
        ):
            top, used, *_ = *name.split("."), "__init__"
            if top == "warpcipher" and used != user:
                found.add((str(source), user, used if used in parts else "__init__"))
    assert len(found) > 200
    return sorted(found)


def test_the_package_imports_only_from_its_own_layer_and_those_below(imports):
    layers = layers_under("The Python package")
    assert [(source, used) for source, user, used in imports if rank(used, layers) > rank(user, layers)] == []
    parts = {path.stem for path in PACKAGE.glob("*.py")} | {part for _, *pair in imports for part in pair}
    assert {name for row in layers for name in row} == parts


def test_the_parts_of_a_layer_import_each_other_in_no_circle(imports):
    graph = graphlib.TopologicalSorter()
    for _, user, used in imports:
        graph.add(user, used)
    graph.prepare()  # raises CycleError, which names the circle


def test_the_root_has_few_private_modules():
    assert len(list(PACKAGE.glob("_[!_]*.py"))) <= 10


def test_the_package_has_no_source_to_compile():
    """Its `include` is a link to the headers, which are for users' programs."""
    endings = {".c", ".cc", ".cpp", ".h", ".hpp", ".cu", ".cuh", ".ptx"}
    assert [path for path in PACKAGE.rglob("*") if path.suffix in endings] == []


def prefixes_that_stand_for_folders(paths):
    """Those that three files of a folder share, or two if the prefix is a feature's name."""
    stems = defaultdict(set)
    for path in paths:
        prefix, _, rest = path.stem.removeprefix("test_").lstrip("_").partition("_")
        if rest.strip("_"):
            stems[path.parent, prefix].add(rest)
    return [
        f"{folder}/{prefix}_*"
        for (folder, prefix), rests in stems.items()
        if len(rests) >= (2 if prefix in FEATURES else 3)
    ]


def test_no_prefix_stands_for_a_folder():
    sample = ["a/batch_x.cpp", "a/batch_y.hpp", "a/row_x.cpp", "a/row_x.hpp", "a/row_y.cpp", "b/row_z.cpp"]
    sample += ["c/_row_x.py", "c/test_row_y.py", "c/row_z.py"]
    assert prefixes_that_stand_for_folders(map(PurePath, sample)) == ["a/batch_*", "c/row_*"]
    paths = [path for top in ("src", "python", "tests") for path in (ROOT / top).rglob("*.*")]
    assert prefixes_that_stand_for_folders(path for path in paths if path.suffix != ".pyc") == []
