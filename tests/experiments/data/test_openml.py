"""Reading from a mock of the OpenML API on the loopback address."""

import json
from collections import Counter
from hashlib import md5
from http.server import BaseHTTPRequestHandler

import pandas as pd
import pytest

from subsemble.experiments.data import download, openml
from subsemble.experiments.data.sources import prepare_table

DATA = b"""@relation toy
@attribute size numeric
@attribute ill {no,yes}
@attribute colour {red,green}
@data
1.5,no,red
2.5,yes,green
3.5,yes,red
4.5,no,green
"""
SPLITS = b"""@relation splits
@attribute type {TRAIN,TEST}
@attribute rowid numeric
@attribute repeat numeric
@attribute fold numeric
@attribute sample numeric
@data
TRAIN,3,0,0,0
TEST,2,0,0,0
TEST,2,0,0,1
TRAIN,3,0,0,1
TRAIN,0,0,0,1
TEST,1,0,0,1
TEST,0,0,1,0
TEST,3,1,0,0
"""


def make_responses(url):
    description = {"url": f"{url}/toy", "md5_checksum": md5(DATA).hexdigest()}
    data_set = {"data_set_id": "6", "target_feature": "size"}
    procedure = {"data_splits_url": f"{url}/splits"}
    inputs = [
        {"name": "source_data", "data_set": data_set},
        {"name": "estimation_procedure", "estimation_procedure": procedure},
    ]
    descriptions = {
        4: description | {"default_target_attribute": "ill", "md5_checksum": "0"},
        5: description | {"default_target_attribute": "ill", "ignore_attribute": ["colour"]},
        6: description,
        7: description | {"default_target_attribute": "ill"},
    }
    responses = {f"/data/{key}": {"data_set_description": d} for key, d in descriptions.items()}
    responses["/task/9"] = {"task": {"input": inputs}}
    texts = {path: json.dumps(response).encode() for path, response in responses.items()}
    return texts | {"/toy": DATA, "/splits": SPLITS}


@pytest.fixture
def request_counts():
    return Counter()


@pytest.fixture
def fetch_table(start_server, monkeypatch, tmp_path, request_counts):
    class OpenML(BaseHTTPRequestHandler):
        """Unavailable at the first request for each path."""

        def do_GET(self):
            content = make_responses(f"http://{self.headers['Host']}").get(self.path)
            request_counts[self.path] += 1
            self.send_response(503 if request_counts[self.path] == 1 else 200 if content else 412)
            self.end_headers()
            self.wfile.write(content or b"Unknown dataset")

    monkeypatch.setattr(openml, "API_URL", start_server(OpenML))
    monkeypatch.setattr(download, "RETRY_DELAYS", (0, 0))

    def fetch_table(**source):
        prepare_table({"target": -1, "options": {}} | source, None, tmp_path / "table")
        return pd.read_parquet(tmp_path / "table").drop(columns="__row__").to_dict("list")

    return fetch_table


def test_a_data_set_has_its_default_target_last(fetch_table):
    table = fetch_table(openml=7, options={"drop": ["colour"]})
    assert list(table.items()) == [
        ("size", [1.5, 2.5, 3.5, 4.5]),
        ("ill", ["no", "yes", "yes", "no"]),
    ]


def test_task_defines_target_and_first_split(fetch_table):
    table = fetch_table(openml_task=9)
    assert list(table) == ["ill", "colour", "__test__", "size"]
    assert table["__test__"] == [False, True, True, False]


def test_ignored_attribute_is_dropped(fetch_table):
    assert list(fetch_table(openml=5)) == ["size", "ill"]


def test_a_file_is_retried_and_then_cached(fetch_table, request_counts):
    fetch_table(openml=7)
    fetch_table(openml=6, target="size")
    assert request_counts["/toy"] == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"openml": 8}, r"could not download .*data/8.*Unknown dataset"),
        ({"openml_task": 8}, r"could not download .*task/8"),
        ({"openml": 6}, "Name a column in `target`"),
        ({"openml": 4}, "MD5 checksum"),
    ],
)
def test_an_error_names_its_cause(fetch_table, source, message):
    with pytest.raises((OSError, ValueError), match=message):
        fetch_table(**source)
