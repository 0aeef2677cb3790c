"""Reads Rust's tests and code for a review."""

import re
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Node

from fp.syntax.claims import Claim, from_condition, from_helper, from_name
from fp.syntax.language import CHECKING_HELPER, Definition, Language, arguments_of, callee_of
from fp.syntax.tokens import field, is_comment, parts_of, split, text_of, tokens_of


class RustLanguage(Language):
    blocks = {"source_file", "block", "declaration_list"}
    functions = {"function_item", "closure_expression"}
    calls = {"call_expression"}
    lists = {"array_expression"}
    inert = {"use_declaration", "function_item", "mod_item", "impl_item", "attribute_item"}
    guards = {"if_expression"}

    def grammar(self, path: str) -> object:
        return tree_sitter_rust.language()

    def definitions(self, root: Node, parents: tuple[str, ...] = ()) -> Iterator[Definition]:
        for node in parts_of(root):
            names = (*parents, text_of(field(node, "name")))
            if node.type == "function_item":
                yield Definition(names, node, min(each.start_byte for each in (node, *_attributes(node))))
            elif node.type == "mod_item" and (body := field(node, "body")):
                yield from self.definitions(body, names)

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "function_item":
            panics = [tokens_of(each)[3:-1] for each in _attributes(node) if "should_panic" in text_of(each)]
            return [Claim("raises", tokens_of(field(node, "body"))[1:-1], expected) for expected in panics]
        if node.type == "call_expression" and (callee := callee_of(node)):
            if callee[-1] in ("unwrap_err", "expect_err"):
                return [Claim("raises", callee[:-2], ())]
            is_helper = len(callee) == 1 and CHECKING_HELPER.match(callee[0])
            return [from_helper(callee[0], arguments_of(node))] if is_helper else []
        name = text_of(field(node, "macro")) if node.type == "macro_invocation" else ""
        arguments = split(tokens_of(parts_of(node)[-1])[1:-1], ",") if name else []
        if not arguments or not CHECKING_HELPER.match(name.rpartition("::")[2]):
            return []
        if name == "assert":
            return from_condition(arguments[0])
        return [from_name(name, arguments) or from_helper(name, arguments)]

    def assignment(self, node: Node) -> tuple[Node | None, Node | None]:
        return (field(node, "pattern"), field(node, "value")) if node.type == "let_declaration" else (None, None)

    def iterated(self, node: Node) -> Node | None:
        return field(node, "value") if node.type == "for_expression" else None

    def test_modules(self, root: Node) -> Iterator[tuple[int, int]]:
        for node in parts_of(root):
            attributes = _attributes(node) if node.type in ("mod_item", "function_item") else []
            if any(re.match(r"#\[(cfg\((all\()?|\w+::)?test\b", text_of(attribute)) for attribute in attributes):
                yield min(attribute.start_byte for attribute in attributes), node.end_byte


def _attributes(item: Node) -> list[Node]:
    found, node = [], item.prev_sibling
    while node and (node.type == "attribute_item" or is_comment(node)):
        if node.type == "attribute_item":
            found.append(node)
        node = node.prev_sibling
    return found


LANGUAGE = RustLanguage()
