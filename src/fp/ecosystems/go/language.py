"""Reads Go's tests and code for a review."""

import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Node

from fp.syntax.claims import NULL, Claim, from_condition, from_helper, from_name
from fp.syntax.language import Definition, Language, arguments_of, callee_of
from fp.syntax.tokens import field, parts_of, text_of, tokens_of

_FAILS = re.compile(r"(?m)^\s*\{?\s*(t|b|f|tb|tt|\w+\.T\(\))\.(Error|Fatal|Fail)")
_HANDLES = (("t",), ("tb",))  # the usual names of a `*testing.T`


class GoLanguage(Language):
    blocks = {"source_file", "block", "statement_list"}
    functions = {"function_declaration", "method_declaration", "func_literal"}
    calls = {"call_expression"}
    lists = {"literal_value"}
    inert = {"package_clause", "import_declaration", "function_declaration", "method_declaration", "type_declaration"}
    guards = {"if_statement"}
    runner_signs = {'"test.v', '"test.run', "Testing"}

    def grammar(self, path: str) -> object:
        return tree_sitter_go.language()

    def definitions(self, root: Node) -> Iterator[Definition]:
        for node in parts_of(root):
            if node.type in self.functions:
                yield Definition((text_of(field(node, "name")),), node, node.start_byte)

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "if_statement":
            block = parts_of(field(node, "consequence"))
            if not any(_FAILS.match(text_of(statement)) for inner in block for statement in parts_of(inner)):
                return []
            return list(map(_as_error, from_condition(tokens_of(field(node, "condition")), negated=True)))
        if node.type == "function_declaration" and (
            output := re.search(r"(?s)// (Unordered o|O)utput:(.*)", text_of(node))
        ):
            return [Claim("exact", ("output",), ('"' + " ".join(output[2].split()),))]
        if node.type != "call_expression" or not (callee := callee_of(node)):
            return []
        arguments = arguments_of(node)
        inputs = [argument for argument in arguments if argument not in _HANDLES]
        if callee[0] in ("assert", "require", "is", "s", "suite") and (claim := from_name(callee[-1], inputs)):
            return [claim]
        is_statement = node.parent is not None and node.parent.type == "expression_statement"
        return [from_helper(callee[-1], inputs)] if is_statement and len(inputs) < len(arguments) else []

    def assignment(self, node: Node) -> tuple[Node | None, Node | None]:
        if node.type == "if_statement" and (initializer := field(node, "initializer")):
            return self.assignment(initializer)
        if node.type in ("short_var_declaration", "assignment_statement"):
            return field(node, "left"), field(node, "right")
        return (field(node, "name"), field(node, "value")) if node.type == "var_spec" else (None, None)

    def iterated(self, node: Node) -> Node | None:
        return field(node, "right") if node.type == "range_clause" else None

    def no_assertion(self, node: Node) -> str:
        """Keep the text and turn it off, as Go refuses a variable that is not used."""
        return f"if false {{ {text_of(node)} }}"

    def parameters(self, function: Node) -> list[str]:
        groups = parts_of(field(function, "parameters"))
        return [text_of(name) for group in groups for name in group.children_by_field_name("name")]


def _as_error(claim: Claim) -> Claim:
    """Read a check that `err` is not nil as one that expects an error."""
    is_error = claim.kind == "negative" and claim.expected == NULL and "err" in claim.subject[-1].lower()
    return Claim("raises", claim.subject, ()) if is_error else claim


LANGUAGE = GoLanguage()
