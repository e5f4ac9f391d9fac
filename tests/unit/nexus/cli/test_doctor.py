import json
import sys

from nexus.cli import doctor


def test_on_macos_it_names_the_route_through_a_virtual_machine(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "darwin")

    assert doctor.doctor(json=True) == 4

    [check] = json.loads(capsys.readouterr().out)["checks"]
    assert "Linux virtual machine" in check["message"]
