"""`fp hook`. The agents' hooks are run as their docs say: by a shell, with an event on standard input."""

import json
import subprocess

import pytest

from fp.workflows.hooks.agents import AGENTS

COMMAND = ("--", "grep", "-q", "20", "src/shop/__init__.py")


def fire(world, name, moment, **event):
    agent = AGENTS[name]
    entry = json.loads((world.here.repo / agent.settings).read_text())["hooks"][getattr(agent, moment)][-1]
    place = {"workspace_roots": [str(world.here.repo)]} if agent.is_flat else {"cwd": str(world.here.repo / "src")}
    data = ("\ufeff" + json.dumps({"session_id": "one", **place, **event})).encode()
    argv = world.here.argv("sh", "-c", entry.get("hooks", [entry])[0]["command"])
    return json.loads(subprocess.run(argv, env={}, input=data, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn(world, name):
    world.text("hook", "install", name, *COMMAND).exits(0)
    world.here.commit("echo '# before' >> src/shop/__init__.py")
    assert fire(world, name, "begin") == ({"continue": True} if name == "cursor" else {})
    assert fire(world, name, "stop") == {}
    world.here.commit("echo '# more' >> src/shop/__init__.py")
    answer = fire(world, name, "stop")
    assert answer.keys() == ({"followup_message"} if name == "cursor" else {"decision", "reason"})
    world.here.sh(list(answer.values())[-1].split("\n")[-2].replace("fp run", f"fp run -i {world.inventory_path}"))
    assert fire(world, name, "stop") == {}


def test_it_gives_up_and_says_so(world):
    world.text("hook", "install", "claude", *COMMAND).exits(0)
    assert world.here.sh("git status --porcelain") == ""

    def refusals(between):
        answers = []
        while "systemMessage" not in (answer := (world.here.sh(between), fire(world, "claude", "stop"))[1]):
            answers += [answer["decision"], fire(world, "claude", "begin")]
        assert "Nothing vouches" in answer["systemMessage"]
        return answers.count("block")

    assert (refusals("touch one"), refusals("echo 1 >> one")) == (2, 4)
    world.here.sh("touch two")
    assert fire(world, "claude", "stop", background_tasks=[{"id": "tests"}]) == {}
    world.inventory_path.write_text("hosts: [")
    assert "inventory.yaml" in fire(world, "claude", "stop")["systemMessage"]
    world.here.sh("sed -i 's#/fp hook#/gone/fp hook#' .claude/settings.local.json")
    assert "could not be run" in fire(world, "claude", "stop")["systemMessage"]


def test_other_settings_are_kept(world):
    theirs = {"model": "é", "hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "echo theirs"}]}]}}
    path = world.here.write(".gemini/settings.json", "\ufeff" + json.dumps(theirs, indent=4).replace("\n", "\r\n"))
    assert [world.fp("hook", "install", "gemini", *COMMAND).json["changed"] for _ in "12"] == [True, False]
    assert path.read_text().count("hook run gemini") == 1
    world.text("hook", "remove", "gemini").exits(0)
    assert path.read_text() == json.dumps(theirs, indent=4, ensure_ascii=False) + "\n"
    path.write_text("// mine\n{}")
    assert "comment" in world.text("hook", "install", "gemini", *COMMAND).exits(2).err
    assert path.read_text() == "// mine\n{}"


@pytest.mark.parametrize("before", [None, b"# Rules\r\n\r\nBe caf\xe9.\r\n"])
def test_agents_md(world, before):
    path = world.here.write("AGENTS.md", before) if before else world.here.repo / "AGENTS.md"
    for _ in "12":
        world.text("hook", "install", "agents-md", "--", "pytest").exits(0)
    assert path.read_bytes().count(b"fp run -- pytest") == 1
    world.text("hook", "remove", "agents-md").exits(0)
    assert (path.read_bytes() if path.exists() else None) == before


@pytest.mark.parametrize(
    "theirs", [None, "#!/bin/sh\ncat > ~/seen\n", '#!/usr/bin/perl\nopen F, ">$ENV{HOME}/seen"; print F <STDIN>\n']
)
def test_pre_push(world, theirs):
    world.here.sh("git init -q --bare ../remote; git config core.hooksPath .git/mine")
    path = world.here.repo / ".git/mine/pre-push"
    if theirs:
        world.here.write(path, theirs).chmod(0o755)
    for _ in "12":
        world.text("hook", "install", "git", *COMMAND).exits(0)
    assert "fp replay" in world.here.sh("! git push -q ../remote main 2>&1")
    world.text("run", *COMMAND).exits(0)
    world.here.sh("git push -q ../remote main" + "; grep -q refs/heads/main ~/seen" * bool(theirs))
    world.text("hook", "remove", "git").exits(0)
    assert [file.read_text() for file in path.parent.iterdir()] == [theirs] * bool(theirs)


def test_a_hooks_folder_that_other_repositories_share(world):
    world.here.sh("git init -q --bare ../remote; git config --global core.hooksPath ~/hooks")
    world.text("hook", "install", "git", *COMMAND).exits(0)
    assert "stopped" in world.here.sh("! git push -q ../remote main 2>&1")
    world.here.sh("git clone -q . ../other; cd ../other; git push -q ../remote main")
