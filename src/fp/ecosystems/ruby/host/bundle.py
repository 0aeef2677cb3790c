"""Finds a project's Gemfile, Bundler's settings and the Ruby that would run. None of the project's code is run."""

import os
import re
from typing import Dict, List, NamedTuple, Optional

from fp.collector.context import ProbeContext, once
from fp.collector.probes.compiled import ask, files_named, program_of, project_folder
from fp.ecosystems.ruby.host import lockfile
from fp.util.errors import StepError
from fp.util.files import read_text, upward

BundlerSettings = Dict[str, Dict[str, str]]  # by name, a `value` and its `source`

# Any other setting may be a server's credentials, and is never read.
_SETTING = r"BUNDLE_(PATH(?:__SYSTEM)?|DEPLOYMENT|WITH(?:OUT)?|ONLY|GEMFILE|FORCE_RUBY_PLATFORM|LOCAL__\w+)"
_QUERY = """c = RbConfig::CONFIG
puts RUBY_ENGINE, RUBY_VERSION, Gem::Platform.local.to_s, c["ruby_version"], Gem.extension_api_version,
Gem.default_specifications_dir, c.values_at(*%w[rubylibdir archdir vendordir vendorlibdir vendorarchdir]).join(":"),
[Gem.dir, *Gem.path].uniq.join(":")"""
_NO_PRELOADS = dict.fromkeys(("RUBYOPT", "RUBYLIB", "RUBYGEMS_GEMDEPS"), "")


class Runtime(NamedTuple):
    path: str
    engine: str
    version: str
    platform: str
    abi: str
    extension_abi: str
    default_specs: str  # the folder that lists the gems which are part of Ruby itself
    libraries: str  # where those have their files; this and the next are lists with colons
    gem_path: str


class Bundle(NamedTuple):
    gemfile: str
    lock_path: str
    lock: Optional[lockfile.GemLock]  # None if it is absent or damaged
    settings: BundlerSettings
    runtime: Optional[Runtime]
    own_home: Optional[str]  # the folder for its gems, if a setting keeps them apart from the machine's

    @property
    def homes(self) -> List[str]:
        """The folders in which Bundler looks for gems, in order."""
        if self.own_home:
            return [self.own_home]
        return self.runtime.gem_path.split(":") if self.runtime else []


@once
def bundle_of(context: ProbeContext) -> Optional[Bundle]:
    """Return None for a project without a Gemfile."""
    start = project_folder(context, "Gemfile")
    if not start and files_named(context, "gems.locked"):  # as a gems.rb may be any source file
        start = project_folder(context, "gems.rb")
    if not start:
        return None
    gemfile = next(filter(os.path.lexists, (f"{up}/{name}" for up in upward(start) for name in ("gems.rb", "Gemfile"))))
    chosen = _settings(context, os.path.dirname(gemfile)).get("gemfile")
    if chosen:
        gemfile = os.path.normpath(os.path.join(start, chosen["value"]))
    folder = os.path.dirname(gemfile)
    settings = _settings(context, folder)
    if chosen:
        settings["gemfile"] = chosen
    runtime = _runtime(context, start)
    path = settings.get("path", {}).get("value")
    own_home = None
    if runtime and path:
        path = context.home + path[1:] if path.startswith("~/") else path
        own_home = os.path.normpath(os.path.join(folder, path, runtime.engine, runtime.abi))
    lock_path = gemfile[:-2] + "locked" if gemfile.endswith("/gems.rb") else gemfile + ".lock"
    try:
        lock = lockfile.parse(read_text(lock_path))
    except ValueError:
        lock = None
    return Bundle(gemfile, lock_path, lock, settings, runtime, own_home)


def is_on(settings: BundlerSettings, name: str) -> bool:
    return settings.get(name, {}).get("value", "").lower() not in ("", "false", "f", "no", "n", "0")


def user_settings_file(context: ProbeContext) -> str:
    environ = context.full_environ
    named = environ.get("BUNDLE_CONFIG") or environ.get("BUNDLE_USER_CONFIG")
    return named or (environ.get("BUNDLE_USER_HOME") or context.home + "/.bundle") + "/config"


def _settings(context: ProbeContext, folder: str) -> BundlerSettings:
    """Read the user's file, the variables and the project's file. A later one replaces an earlier one."""
    environ = context.full_environ
    user_file = user_settings_file(context)
    own_file = os.path.join(folder, environ.get("BUNDLE_APP_CONFIG", ".bundle"), "config")
    in_command = " ".join(context.command.argv) if context.command else ""
    levels = [
        (user_file, read_text(user_file)),
        ("a variable", "\n".join(map(": ".join, environ.items()))),
        ("the command", "\n".join(map(": ".join, re.findall(r"(BUNDLE_\w+)=([^\s;]*)", in_command)))),
        (own_file, read_text(own_file)),
    ]
    if "BUNDLE_IGNORE_CONFIG" in environ:
        levels = levels[1:3]  # without the two files
    settings: BundlerSettings = {}
    for source, text in levels:
        level = {
            key.lower().replace("___", "-").replace("__", "."): {"value": value.strip("\r\"' "), "source": source}
            for key, value in re.findall(f"(?m)^{_SETTING}:(.*)", text)
        }
        if is_on(level, "path.system"):
            level["path"] = {"value": "", "source": source}
        elif is_on(level, "deployment"):
            level.setdefault("path", {"value": "vendor/bundle", "source": source})
        settings.update(level)
    return {name: setting for name, setting in settings.items() if setting["value"]}


def _runtime(context: ProbeContext, folder: str) -> Optional[Runtime]:
    program = program_of(context, "ruby")
    if not program:
        return None
    try:
        return Runtime(program, *ask(context, [program, "-e", _QUERY], folder, _NO_PRELOADS).splitlines())
    except TypeError:
        raise StepError(f"{program} did not answer as a Ruby does") from None
