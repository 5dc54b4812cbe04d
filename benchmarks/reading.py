"""The CPU time of `read_table` against each format's usual reader, on generated files."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd
import pyreadstat
from scipy.io.arff import loadarff

from subsemble.files import read_table


def write_arff(table: pd.DataFrame, path: str) -> None:
    header = [f"@attribute {name} {'{a,b,c}' if name == 'kind' else 'real'}" for name in table]
    rows = table.to_csv(index=False, header=False)
    Path(path).write_text("\n".join(["@relation table", *header, "@data", rows]))


FORMATS = [  # a suffix, the row count, the writer and the peer's reader
    ("csv", 100_000, partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    ("csv", 1_000_000, partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    ("parquet", 1_000_000, pd.DataFrame.to_parquet, pd.read_parquet),
    ("xlsx", 20_000, pd.DataFrame.to_excel, partial(pd.read_excel, engine="calamine")),
    ("dta", 100_000, pyreadstat.write_dta, pd.read_stata),
    ("sav", 100_000, pyreadstat.write_sav, pd.read_spss),
    ("arff", 100_000, write_arff, loadarff),
]

rng = np.random.default_rng(0)
print("| format | rows | read_table, s | peer, s |")
with TemporaryDirectory() as directory:
    for suffix, row_count, write, read_with_peer in FORMATS:
        table = pd.DataFrame(rng.normal(size=(row_count, 9)).round(5)).add_prefix("x")
        path = f"{directory}/table.{suffix}"
        write(table.assign(kind=rng.choice(["a", "b", "c"], row_count)), path)
        seconds = [
            min(repeat(partial(read, path), timer=time.process_time, repeat=3, number=1))
            for read in (read_table, read_with_peer)
        ]
        print(f"| `.{suffix}` | {row_count:,} | {seconds[0]:.2g} | {seconds[1]:.2g} |")
