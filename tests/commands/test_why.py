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
