import re
import shutil

from tests.support.servers import ROOT
from twin.examples import FOOTBRIDGE
from twin.live.site import load_site


def test_the_deployed_site_file_names_the_services_of_the_compose_file(tmp_path):
    folder = shutil.copytree(ROOT / "deploy/site", tmp_path / "site")
    (folder / "structures").mkdir(exist_ok=True)
    shutil.copy(FOOTBRIDGE, folder / "structures")
    site, compose = load_site(folder / "site.toml"), (ROOT / "deploy/compose.yaml").read_text()
    assert f"\n  {site.mqtt.host}:\n" in compose
    assert f"twin:{site.data_dir}\n" in compose
    assert f":{site.dashboard.port}:" in compose


def test_no_password_has_a_default():
    uses = re.findall(r"\$\{\w*PASSWORD(..)", (ROOT / "deploy/compose.yaml").read_text())
    assert set(uses) == {":?"}
    assert not re.search(r"PASSWORD=.", (ROOT / "deploy/env.example").read_text())
