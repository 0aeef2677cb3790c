"""`fp why`."""


def test_why_traces_an_import_without_running_it(world):
    world.commit("printf '[project.optional-dependencies]\\nmore = [\"extra\"]\\n' >> pyproject.toml")
    world.box.sh("add extra")

    def why(name):
        return world.fp("why", name, "--host", "box").json

    assert (why("helper_module")["distribution"], why("helper")["required_by"]) == ("helper", ["extra"])
    assert why("extra")["declared"] == [{"file": "pyproject.toml", "detail": "", "group": "[more]"}]
    assert why("money")["locked"][0]["detail"] == "1.0"
    assert [why(name)["place"] for name in ("shop", "os.path", "json.decoder")] == [
        "checkout",
        *["standard library"] * 2,
    ]
    assert "cannot be imported" in world.text("why", "extra").exits(1).out


def test_condas_files_declare_and_lock(world):
    world.here.write("environment.yml", "dependencies: [money>=1]")
    world.here.write("conda-linux-64.lock", "@EXPLICIT\nhttps://conda.example/forge/noarch/money-1.0-h0.conda")
    world.commit("git rm -q requirements.txt")
    shown = " ".join(world.text("why", "money", "--host", "box").exits(0).out.split())
    assert ">=1 in environment.yml" in shown and "1.0 in conda-linux-64.lock" in shown
