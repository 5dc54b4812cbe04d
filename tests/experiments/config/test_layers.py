import shutil
from pathlib import Path

import pytest

from subsemble.experiments.config.errors import ConfigError
from subsemble.experiments.config.layers import BUNDLED_FILES, ConfigLayers

CONFIG = Path(__file__).parents[3] / "config"


@pytest.fixture
def read_layers(tmp_path):
    def read_layers(text, filename="a.yaml", overrides=None):
        shutil.copytree(CONFIG, tmp_path, dirs_exist_ok=True)
        (tmp_path / "experiments" / filename).write_text(text)
        return ConfigLayers.read(tmp_path, [], overrides or {})

    return read_layers


def test_every_bundled_file_is_listed():
    assert set(BUNDLED_FILES) == {path.stem for path in CONFIG.glob("experiments/*.yaml")}


@pytest.mark.parametrize("filename", ["a.yaml", "z.yml", "upper.YAML"])
def test_definition_replaces_bundled_entry(read_layers, filename):
    text = "{methods: {bagging: {estimator: srt}}, datasets: {higgs: {signal: x1}}}"
    config = read_layers(text, filename).merge()
    assert config["methods"]["bagging"] == {"estimator": "srt"}
    assert config["datasets"]["higgs"] == {"signal": "x1"}


def test_partial_entry_is_merged_into_bundled_entry(read_layers, bundled_config):
    config = read_layers("datasets: {higgs: {folds: 9}}").merge()
    assert config["datasets"]["higgs"] == bundled_config["datasets"]["higgs"] | {"folds": 9}


def test_an_empty_file_changes_nothing(read_layers, bundled_config):
    assert read_layers("# A comment\n").merge() == bundled_config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nmethods: {}\nseed: 2\n", r"a\.yaml, line 3: the key 'seed' is repeated"),
        ("seed: 1\nmethods: a: b\n", r"a\.yaml, line 2"),
        ("- seed\n", r"a\.yaml: the top level must be a mapping"),
    ],
)
def test_an_error_names_the_file(read_layers, text, message):
    with pytest.raises(ConfigError, match=message):
        read_layers(text)


def test_find_origin_returns_the_defining_layer(read_layers):
    layers = read_layers("datasets: {higgs: {folds: 9}}", overrides={"seed": 1})
    assert layers.find_origin("datasets.higgs.folds").endswith("a.yaml")
    assert layers.find_origin("seed") == "--config"


def test_command_line_scalars_are_parsed(read_layers):
    method = {"label": "None", "settings": {"a": "False", "b": "null", "c": "1e3"}}
    config = read_layers("", overrides={"methods": {"m": method}}).merge()
    expected = {"label": "None", "settings": {"a": False, "b": None, "c": 1000}}
    assert config["methods"]["m"] == expected


def test_a_module_has_only_the_shipped_experiments_that_it_asks_for():
    own = {"experiments": {"mine": {}}}
    config = ConfigLayers.read(None, [], own).merge()
    assert (config["default"], config["datasets"], config["methods"]) == (["mine"], {}, {})
    config = ConfigLayers.read(None, [], own | {"shipped": ["paper"]}).merge()
    assert list(config["experiments"]) == ["paper", "mine"]
    assert config["datasets"]["synth2"]["signal"] == "2 + sin(x1)"
    with pytest.raises(ConfigError, match="did you mean 'paper'"):
        ConfigLayers.read(None, [], {"shipped": ["papre"]})
