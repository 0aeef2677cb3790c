import pytest
from support.programs import need

from fp.collector import login_shell

SH = "echo hello; read answer; PATH=$HOME/tools:$PATH; export PIP_INDEX_URL=https://index.example OTHER=1\n"
START_UP_FILES = {
    "sh": (".profile", SH),
    "bash": (".bash_profile", SH),
    "zsh": (".zshrc", SH),
    "fish": (
        ".config/fish/config.fish",
        "echo hello; set -x PATH ~/tools $PATH; set -x PIP_INDEX_URL https://index.example\n",
    ),
    "tcsh": (".tcshrc", "echo hello\nsetenv PATH ~/tools:$PATH\nsetenv PIP_INDEX_URL https://index.example\n"),
}


def ask(home, shell, file, text):
    (home / "tools").mkdir()
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_text(text)
    return login_shell.ask_login_shell({"HOME": str(home), "SHELL": need(shell), "PATH": "/usr/bin:/bin"})


@pytest.mark.parametrize("shell", START_UP_FILES)
def test_the_logins_folders_go_last_and_only_installers_settings_are_taken(tmp_path, shell):
    login = ask(tmp_path, shell, *START_UP_FILES[shell])
    path = login.added_to({"PATH": "/bin"})["PATH"].split(":")
    assert path[0] == "/bin" and f"{tmp_path}/tools" in path
    assert login.for_installers["PIP_INDEX_URL"] == "https://index.example" and "OTHER" not in login.for_installers


@pytest.mark.parametrize(("code", "problem"), [("sleep 60", "did not finish"), ("exec true", "ended the shell")])
def test_a_start_up_file_that_only_stops_interactive_shells_costs_nothing(tmp_path, monkeypatch, code, problem):
    monkeypatch.setattr(login_shell, "INTERACTIVE_SECONDS", 1)
    login = ask(tmp_path, "bash", ".bash_profile", f"case $- in *i*) {code};; esac\n{SH}")
    assert f"{tmp_path}/tools" in login.folders and problem in login.problem
