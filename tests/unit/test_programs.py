import pytest

from tests.programs import program


@pytest.mark.parametrize(("name", "package"), [("cc", "gcc"), ("npm", "npm")])
@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("true", pytest.fail)])
def test_a_missing_program_is_named_with_its_fix(tmp_path, monkeypatch, name, package, ci, outcome):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)

    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        program(name)

    assert raised.type is outcome.Exception
    assert str(raised.value).endswith(f"the program `{name}`: run `sudo apt-get install {package}`")
