import ast
import doctest
import re
from pathlib import Path

import cocut
import pytest
from conftest import PAGES


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in p.read_text()], ids=str)
def test_examples_in_the_manual(page, photos):
    """The examples hold their own assertions."""
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), str(page), "exec"), {})  # noqa: S102


@pytest.mark.parametrize("module", [cocut._flow, cocut._binary, cocut._mrf])
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_stub_lists_what_the_extension_has():
    stub = ast.parse(Path(cocut.__file__).with_name("_native.pyi").read_text())
    listed = {node.name for node in stub.body if hasattr(node, "name")}
    assert listed == {name for name in vars(cocut._native) if not name.startswith("_")}


def test_every_export_has_a_docstring():
    assert all(getattr(cocut, name).__doc__ for name in cocut.__all__)
