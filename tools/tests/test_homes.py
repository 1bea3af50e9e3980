"""Each op and each rule is named in few source files, so that a new one is easy to add."""

import re

import pytest

from running import ROOT, answer

FOLDERS = ["topology", "model", "backends", "proptests", "tools"]
SOURCES = {
    str(file.relative_to(ROOT)): re.sub(r"//.*", "", file.read_text())
    for folder in FOLDERS
    for file in (ROOT / folder).rglob("*")
    if file.suffix in (".cpp", ".h", ".cu")
    and not {"tests", "faults", "include"} & set(file.relative_to(ROOT).parts)
}
OPS = re.findall(
    r"op::(\w+)",
    re.search(
        r"using Body =.*?\n  Body body;", (ROOT / "model/include/memspace/op.h").read_text(), re.S
    )[0],
)


def naming(pattern):
    return [name for name, text in SOURCES.items() if re.search(pattern, text)]


@pytest.mark.parametrize("op", OPS)
def test_an_op_is_named_in_at_most_eight_files(op):
    files = naming(rf"\bop::{op}\b|\bOpKind::{op.lower()}_?\b")
    files += [
        name
        for name in naming("using enum OpKind")
        if re.search(rf"[{{(, ]{op.lower()}_?[,}})]", SOURCES[name])
    ]
    assert 3 <= len(set(files)) <= 8, sorted(set(files))


def test_a_rule_is_named_in_at_most_two_files():
    for rule in answer("rules")[1]["rules"]:
        files = naming(rf'\bRule::{rule["id"].replace(".", "_")}\b|"{re.escape(rule["id"])}"')
        files = {*files, "model/rules.h"}
        assert len(files) == 2, (rule["id"], files)
