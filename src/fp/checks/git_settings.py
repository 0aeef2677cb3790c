"""git's own settings, which a test meets when it makes a repository."""

from collections.abc import Iterator

from fp.checks.model import Check, Finding, Side, differing

GIT_SETTING = Check(
    "env.git_setting",
    "info",
    "One of git's effective settings differs, such as `init.defaultBranch` or whether there is a `user.name`.",
    "If a test makes a repository, have it set that itself.",
    many="{} settings of git differ",
)


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = (one.facts.git.settings if one.facts.git else None for one in (base, side))
    if isinstance(baseline, dict) and isinstance(observed, dict):
        for key in differing(baseline, observed):
            old, new = baseline.get(key), observed.get(key)
            summary = f"git's {key} is {new or 'not set'}; on {base.name} it is {old or 'not set'}"
            yield GIT_SETTING(key, summary, old, new)
