"""Reads Python's tests and code for a review."""

import re
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Node

from fp.syntax.claims import Claim, from_condition, from_helper, from_name
from fp.syntax.language import CHECKING_HELPER, Definition, Language, arguments_of, callee_of, does_nothing
from fp.syntax.tokens import as_call, field, parts_of, text_of, tokens_of

_EXPECTS_AN_ERROR = re.compile(r"raises|warns|deprecated_call|assert(Raises|Warns|Logs)\w*|assert_raises\w*")
_NOT_FOR_TESTS = re.compile(
    r"if (\w+\.)?TYPE_CHECKING|if __name__|raise NotImplementedError|@(\w+\.)?(overload|abstractmethod)\b"
    r"""|[rub]?["']|\.\.\.|[\w.]+ *: [^=]*$"""  # a docstring, an empty body, or an annotation alone
)


class PythonLanguage(Language):
    blocks = {"module", "block"}
    functions = {"function_definition"}
    calls = {"call"}
    lists = {"list", "tuple"}
    inert = {
        *("function_definition", "class_definition", "decorated_definition", "try_statement", "pass_statement"),
        *("import_statement", "import_from_statement", "future_import_statement"),
        *("global_statement", "nonlocal_statement", "case_clause", "break_statement", "continue_statement"),
    }
    guards = {"if_statement", "try_statement"}
    mutations = {"comparison_operator", "binary_operator", "boolean_operator", "augmented_assignment"}
    runner_signs = {'"PYTEST_CURRENT_TEST', '"PYTEST_VERSION', '"pytest', '"_pytest', '"unittest', "_called_from_test"}

    def grammar(self, path: str) -> object:
        return tree_sitter_python.language()

    def definitions(self, root: Node, parents: tuple[str, ...] = ()) -> Iterator[Definition]:
        found = {}  # a later one takes the place of an earlier one
        for node in parts_of(root):
            inner = field(node, "definition") or node
            names = (*parents, text_of(field(inner, "name")))
            if inner.type == "function_definition":
                found[names] = Definition(names, node, node.start_byte)
            elif inner.type == "class_definition" and (body := field(inner, "body")):
                found |= {each.names: each for each in self.definitions(body, names)}
        return iter(found.values())

    def claims(self, node: Node) -> list[Claim]:
        if node.type == "assert_statement":
            return from_condition(tokens_of(parts_of(node)[0])) if parts_of(node) else []
        if node.type == "with_statement":
            return self._expected_errors(node)
        if node.type == "if_statement":
            first = tokens_of(next(iter(parts_of(field(node, "consequence"))), None))
            fails = first[1:3] == (".", "fail") or first[:2] == ("raise", "AssertionError")
            return from_condition(tokens_of(field(node, "condition")), negated=True) if fails else []
        return self._call_claims(node) if node.type == "call" else []

    def _expected_errors(self, statement: Node) -> list[Claim]:
        found = []
        for item in parts_of(parts_of(statement)[0]):
            tokens = tokens_of(item)
            callee, arguments = as_call(tokens[:-2] if tokens[-2:-1] == ("as",) else tokens) or (("",), [])
            expected = tuple(token for argument in arguments for token in argument)
            if _EXPECTS_AN_ERROR.fullmatch(callee[-1]):
                found.append(Claim("raises", tokens_of(field(statement, "body")), expected))
            elif callee[-1].startswith("assert"):
                found.append(from_helper(callee[-1], [tokens_of(field(statement, "body")), *arguments]))
        return found

    def _call_claims(self, call: Node) -> list[Claim]:
        callee, arguments = callee_of(call), arguments_of(call)
        name = callee[-1] if callee else ""
        if not call.parent or call.parent.type not in ("expression_statement", "await"):
            return []
        if _EXPECTS_AN_ERROR.fullmatch(name) and len(arguments) > 1:
            inputs = tuple(token for argument in arguments[2:] for token in argument)
            return [Claim("raises", (*arguments[1], "(", *inputs, ")"), arguments[0])]
        if name in ("assertTrue", "assertFalse") and arguments:
            return from_condition(arguments[0], negated=name == "assertFalse")
        if re.match(r"assert_(not_|any_|has_)?(call|await)", name):  # of a mock, which is then the subject
            arguments = [callee[:-2], tuple(token for argument in arguments for token in argument)]
        known = from_name(name, list(filter(None, arguments))) if name.startswith("assert") else None
        is_helper = CHECKING_HELPER.match(name) or name in ("fnmatch_lines", "re_match_lines", "snapshot")
        return [known or from_helper(name, arguments)] if known or is_helper else []

    def assignment(self, node: Node) -> tuple[Node | None, Node | None]:
        return (field(node, "left"), field(node, "right")) if node.type == "assignment" else (None, None)

    def iterated(self, node: Node) -> Node | None:
        if node.type == "call" and callee_of(node)[-1:] in (("parametrize",), ("expand",)):
            arguments = parts_of(field(node, "arguments"))
            return next(iter(arguments[callee_of(node)[-1] == "parametrize" :]), None)
        return field(node, "right") if node.type == "for_statement" else None

    def column_names(self, node: Node) -> list[str]:
        names = field(node, "left") or next(iter(parts_of(field(node, "arguments"))), None)
        is_expand = node.type == "call" and callee_of(node)[-1] == "expand"
        return [] if is_expand else re.findall(r"\w+", text_of(names))

    def is_excused(self, statement: Node) -> bool:
        first_line = text_of(statement).partition("\n")[0]
        is_annotation_only = statement.type == "expression_statement" or ":" not in first_line.split(" ")[0]
        return super().is_excused(statement) or bool(is_annotation_only and _NOT_FOR_TESTS.match(first_line))

    def no_assertion(self, node: Node) -> str:
        return "None"

    def swallowed(self, node: Node) -> Node | None:
        if node.type == "with_statement":
            suppresses_all = re.search(r"suppress\((Base)?Exception\)", text_of(parts_of(node)[0]))
            return field(node, "body") if suppresses_all else None
        if node.type != "try_statement":
            return None
        for handler in parts_of(node):
            caught = tokens_of(field(handler, "value"))[:1]
            is_broad = handler.type == "except_clause" and caught in ((), ("Exception",), ("BaseException",))
            if is_broad and does_nothing(parts_of(handler)[-1]):
                return field(node, "body")
        return None

    def rigs_equality(self, node: Node) -> bool:
        if node.type == "function_definition" and text_of(field(node, "name")) in ("__eq__", "__contains__"):
            return tokens_of(parts_of(field(node, "body"))[-1]) == ("return", "true") and "if" not in tokens_of(node)
        return node.type == "expression_statement" and re.search(r"\bcompare *= *False", text_of(node)) is not None


LANGUAGE = PythonLanguage()
