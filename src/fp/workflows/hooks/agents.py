"""How each coding agent is told of a hook, and how it is answered."""

from dataclasses import dataclass

SECONDS = 120


@dataclass(frozen=True)
class Agent:
    settings: str  # its file, from the checkout's root
    begin: str  # the event at the start of a turn
    stop: str
    after_install: str = ""
    is_personal: bool = False  # the file is not for committing
    is_flat: bool = False  # Cursor's shape, in which hooks are not in groups
    timeout: int = SECONDS

    def entry(self, command: str) -> dict[str, object]:
        if self.is_flat:
            return {"command": command, "timeout": self.timeout}
        return {"hooks": [{"type": "command", "command": command, "timeout": self.timeout}]}

    def go_on(self) -> dict[str, object]:
        """Answer the start of a turn."""
        return {"continue": True} if self.is_flat else {}

    def block(self, reason: str) -> dict[str, object]:
        return {"followup_message": reason} if self.is_flat else {"decision": "block", "reason": reason}

    def allow(self, warning: str = "") -> dict[str, object]:
        """Cursor has no field for a word to the user."""
        return {"systemMessage": warning} if warning and not self.is_flat else {}


AGENTS = {
    "claude": Agent(".claude/settings.local.json", "UserPromptSubmit", "Stop", is_personal=True),
    "codex": Agent(".codex/hooks.json", "UserPromptSubmit", "Stop", "Codex runs it once you trust it, under /hooks."),
    "cursor": Agent(".cursor/hooks.json", "beforeSubmitPrompt", "stop", is_flat=True),
    "gemini": Agent(".gemini/settings.json", "BeforeAgent", "AfterAgent", timeout=SECONDS * 1000),
}
