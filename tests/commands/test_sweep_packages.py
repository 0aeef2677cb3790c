"""`fp sweep` on environments that pip and uv did not build."""


def test_an_old_poetry_lock_is_followed_from_the_manifest(world):
    world.here.write("pyproject.toml", '[tool.poetry]\nname = "shop"\n[tool.poetry.dependencies]\nmoney = "^1.0"\n')
    packages = [
        ("money", 'dependencies = {cents = "*", win = {version = "*", markers = "os_name == \'nt\'"}}'),
        ("cents", ""),
        ("win", ""),
        ("dev", ""),
    ]
    lock = "".join(f'[[package]]\nname = "{name}"\nversion = "1.0"\n{more}\n' for name, more in packages)
    world.here.write("poetry.lock", lock + '[metadata]\nlock-version = "2.0"\n')
    world.here.commit("git rm -q requirements.txt")
    assert world.fp("sweep", "local").loud("local") == {
        "lock.missing": " cents is not installed, but poetry.lock pins 1.0"
    }


def test_eggs_conda_and_debian_metadata_are_compared_by_their_files(world):
    for machine in world.both:
        machine.sh("""cd $SITE
            printf 'Name: old\\nVersion: 1' > old-1.egg-info; echo 1 > old.py
            for by in conda debian; do
                mkdir by_$by-1.dist-info by_$by; echo $by > by_$by-1.dist-info/INSTALLER; echo 1 > by_$by/__init__.py
                printf 'Name: by-%s\\nVersion: 1' $by > by_$by-1.dist-info/METADATA
            done""")
    assert world.fp("sweep").exits(0).loud() == {}
    world.box.sh("cd $SITE; echo 2 | tee old.py by_conda/__init__.py by_debian/__init__.py")
    loud = world.fp("sweep").exits(1).loud()
    assert all(name in loud["packages.bytes"] for name in ("old.py", "by_conda/", "by_debian/"))


def test_an_editable_dependency_inside_the_venv_is_compared(world):
    for machine, text in zip(world.both, "12", strict=True):
        machine.write(".venv/src/dep/dep.py", text)
        machine.write(".venv/src/dep/dep.egg-info/PKG-INFO", "Name: dep\nVersion: 1\n")
        (machine.site / "easy-install.pth").write_text(f"{machine.repo}/.venv/src/dep\n")
    assert "dep.py" in world.fp("sweep").exits(1).loud()["packages.bytes"]
