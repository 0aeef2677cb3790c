"""Reads the tests and code of JavaScript and TypeScript for a review."""

import re
from collections.abc import Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from fp.syntax.claims import Claim, from_condition, from_helper, from_name
from fp.syntax.language import ANY_TEXT, CHECKING_HELPER, Definition, Language, arguments_of, callee_of, does_nothing
from fp.syntax.tokens import Tokens, as_call, field, is_name, parts_of, split, text_of, tokens_of, top_level, walk

_TEST = re.compile(r"(t\.)?[fx]?(it|test|specify)(\.\w+)*")
_SUITE = re.compile(r"[fx]?(describe|suite|context)(\.\w+)*")
_ASSERTION = re.compile(r"(not)?(deep)?(strict)?equals?|ok|throws|rejects|match|doesnot\w+", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[sdifjop#]|\$[\w.]+")


class JavaScriptLanguage(Language):
    blocks = {"program", "statement_block", "switch_body"}
    functions = {
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    }
    calls = {"call_expression"}
    lists = {"array"}
    inert = {
        *("function_declaration", "generator_function_declaration", "class_declaration", "function_signature"),
        *("import_statement", "empty_statement", "try_statement", "break_statement", "continue_statement"),
        *("type_alias_declaration", "interface_declaration", "ambient_declaration", "hash_bang_line"),
    }
    guards = {"if_statement", "try_statement"}
    mutations = {"binary_expression", "augmented_assignment_expression"}
    runner_signs = {"JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID", "NODE_TEST_CONTEXT", "__vitest_worker__", "jest"}

    def grammar(self, path: str) -> object:
        if path.endswith(".tsx"):
            return tree_sitter_typescript.language_tsx()
        return (
            tree_sitter_typescript.language_typescript() if path.endswith("ts") else tree_sitter_javascript.language()
        )

    def definitions(self, root: Node) -> Iterator[Definition]:
        pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
        while pending:
            node, names = pending.pop()
            arguments = parts_of(field(node, "arguments")) if node.type == "call_expression" else []
            callee = re.split(r"[(`]", re.sub(r"\s", "", text_of(field(node, "function"))[:80]))[0] if arguments else ""
            is_outermost = not node.parent or field(node.parent, "function") != node
            if is_outermost and (_TEST.fullmatch(callee) or _SUITE.fullmatch(callee)):
                names = (*names, _title(arguments[0], has_placeholders=callee.endswith((".each", ".for"))))
                if _TEST.fullmatch(callee):
                    yield Definition(names, node, node.start_byte)
            pending += ((child, names) for child in reversed(node.named_children))

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "if_statement":
            fails = tokens_of(field(node, "consequence"))[:2] in (("throw", "new"), ("{", "throw"))
            return from_condition(tokens_of(field(node, "condition")), negated=True) if fails else []
        if node.type not in ("call_expression", "member_expression") or not node.parent:
            return []
        if node.type == "call_expression" and text_of(field(field(node, "function") or node, "property")) == "expect":
            if (arguments := arguments_of(node)) and len(callee_of(node)) > 3:  # as supertest has it
                return [from_helper("expect", [(), *arguments])._replace(kind="exact")]
        if node.parent.type == "member_expression" or field(node.parent, "function") == node:
            return []  # a part of a longer chain
        tokens = tokens_of(node)
        if tokens[0] == "expect" or "should" in (tokens[position] for position in top_level(tokens)):
            return _chain_claims(tokens)
        return _call_claims(tokens) if node.parent.type != "arguments" else []

    def assignment(self, node: Node) -> tuple[Node | None, Node | None]:
        if node.type == "variable_declarator":
            return field(node, "name"), field(node, "value")
        return (field(node, "left"), field(node, "right")) if node.type == "assignment_expression" else (None, None)

    def iterated(self, node: Node) -> Node | None:
        function = field(node, "function") if node.type == "call_expression" else None
        method = text_of(field(function, "property")) if function else ""
        if function and method == "forEach":
            return field(function, "object")
        if method in ("each", "for"):
            return next(iter(parts_of(field(node, "arguments"))), None)
        return field(node, "right") if node.type == "for_in_statement" else None

    def named_function(self, node: Node) -> tuple[str, Node] | None:
        target, value = self.assignment(node)
        if target and value and value.type in self.functions:
            return text_of(target).rpartition(".")[2], value
        return super().named_function(node)

    def is_excused(self, statement: Node) -> bool:
        before = statement.prev_sibling
        is_ignored = before and before.type == "comment" and super().is_excused(before)
        is_declaration = re.match(
            r"(let|var) [^=]*$|export (type|interface|\*|\{|(async )?function)", text_of(statement)
        )
        return bool(is_ignored or (is_declaration and not any(node.type in self.functions for node in walk(statement))))

    def no_assertion(self, node: Node) -> str:
        return "null"

    def swallowed(self, node: Node) -> Node | None:
        handler = field(node, "handler") if node.type == "try_statement" else None
        return field(node, "body") if handler and does_nothing(field(handler, "body")) else None

    def rigs_equality(self, node: Node) -> bool:
        return re.search(r"\b(equals|asymmetricMatch)\b[^;{]{0,40}(\{\s*return|=>) true\b", text_of(node)) is not None


def _title(argument: Node, *, has_placeholders: bool) -> str:
    tokens = tokens_of(argument)
    if argument.type == "template_string" or (len(tokens) == 1 and tokens[0][0] == '"' and has_placeholders):
        return _PLACEHOLDER.sub(ANY_TEXT, tokens[0][1:])
    pieces = (piece[0][1:] if len(piece) == 1 and piece[0][0] == '"' else ANY_TEXT for piece in split(tokens, "+"))
    return "".join(pieces).replace("\\\\", "\\")


def _chain_claims(tokens: Tokens) -> list[Claim]:
    """Read `expect(a).not.toBe(b)`, `expect(a).to.be.true` or `a.should.equal(b)`."""
    outer = list(top_level(tokens))
    if tokens[0] == "expect":
        opener = next((position for position in outer if tokens[position] == "("), None)
        end = outer[outer.index(opener) + 1] if opener is not None and opener != outer[-1] else 0
        subject = next(iter(split(tokens[(opener or 0) + 1 : end], ",")), ())
    else:
        end = next(position for position in outer if tokens[position] == "should")
        subject = tokens[: max(end - 1, 0)]
    name = " ".join(tokens[position] for position in outer if position > end and is_name(tokens[position]))
    name = name.replace("resolves ", "") or "".join(tokens[-1:])
    if tokens[-1] in ("true", "false", "null"):
        name += " " + tokens[-1]
    call = as_call(tokens)
    arguments = [subject, *(call[1] if call and len(call[0]) > end else [])]
    return [from_name(name, arguments) or from_helper(name, arguments)] if subject and end < len(tokens) - 1 else []


def _call_claims(tokens: Tokens) -> list[Claim]:
    """Read `assert.equal(a, b)`, `t.is(a, b)`, `strictEqual(a, b)` or a helper's call."""
    callee, arguments = as_call(tokens) or (("",), [])
    name = callee[-1]
    if name in ("assert", "ok") and arguments:
        return from_condition(arguments[0])
    is_library = "assert" in callee[:-1] or callee[:-2] == ("t",) or (len(callee) == 1 and _ASSERTION.fullmatch(name))
    if is_library and (claim := from_name(name, arguments)):
        return [claim]
    is_helper = "assert" in callee or (len(callee) == 1 and CHECKING_HELPER.match(name) and name != "test")
    return [from_helper(name, arguments)] if is_helper else []


LANGUAGE = JavaScriptLanguage()
