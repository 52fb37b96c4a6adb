"""A site file's bytes as nested lists, mappings and text."""

from typing import Any

import yaml

from cran_xapp.errors import InputError, quoted

MAX_DEPTH = 16


class _Loader(yaml.CBaseLoader):
    """Keeps scalars as text, so `mnc: 01` and `id: 007` keep their zeros. A key with no value is left out."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if key.id != "scalar" or key.value in mapping:
                problem = (
                    f"found duplicate key {quoted(key.value)}" if key.id == "scalar" else "a key is no name"
                )
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            if value.id != "scalar":
                mapping[key.value] = self.construct_object(value, deep)
            else:  # in quotes, `null` is text
                mapping[key.value] = value.value if value.style or value.value not in ("~", "null") else ""
        return {key: value for key, value in mapping.items() if value != ""}


def parse_site(content: bytes) -> dict[str, Any]:
    try:
        _check_depth(content)
        data = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        problem = " ".join(str(error.problem).split())[:200]
        if any(blank in content for blank in (b"\t", "\N{NO-BREAK SPACE}".encode())):
            problem += "; the file has tabs or no-break spaces, so try plain spaces"
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line}: not valid YAML: {problem}") from None
    except yaml.YAMLError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    if not isinstance(data, dict):
        raise InputError("expected settings such as `name:` and `rus:`; see docs/site-file.md")
    return data


def _check_depth(content: bytes) -> None:
    """The loader recurses in C, where a file of brackets would overflow the stack."""
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError("nested in a way that no site file is; see docs/site-file.md")
