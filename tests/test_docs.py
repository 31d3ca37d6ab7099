import re
from inspect import Signature, signature
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

import ondemand_agent
import ondemand_envs
from ondemand_agent import tables

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def samples(name):
    return re.findall(r"```python\n(.*?)```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if samples(name)])
def test_a_pages_samples_run_in_order(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for sample in samples(name):
        exec(compile(sample, name, "exec"), namespace)
    plt.close("all")
    assert capsys.readouterr().out or list(tmp_path.iterdir())


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


PACKAGES = ondemand_agent, tables, ondemand_envs
PUBLIC = {name: getattr(package, name) for package in PACKAGES for name in package.__all__}
REFERENCE = PAGES["reference.md"].read_text(encoding="utf-8")


def test_the_reference_has_every_public_name_and_member():
    assert set(re.findall(r"^### (.*)", REFERENCE, re.MULTILINE)) == set(PUBLIC)
    for name in ("OnDemandAgent", "SimulatedProblem"):
        members = {member for member in vars(PUBLIC[name]) if not member.startswith("_")}
        assert set(re.findall(rf"{name}\.(\w+)", REFERENCE)) == members


@pytest.mark.parametrize(("name", "written"), re.findall(r"```text\n([\w.]+)(.*?)\n```", REFERENCE, re.DOTALL))
def test_the_references_signatures_are_the_real_ones(name, written):
    parameters = signature(attrgetter(name)(SimpleNamespace(**PUBLIC))).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    assert " ".join(written.split()) == str(Signature(plain))
