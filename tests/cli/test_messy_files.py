"""Run `fit` and `predict` on irregularly formatted files. Each target is linear in the inputs."""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from subsemble.cli import main

ROW_NUMBERS = range(1, 31)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(command, exit_code):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_fit(
    header, format_row, options="", exit_code=0, *, end="", name="train.csv", encoding="utf-8"
):
    """Fit on a file that has the line `format_row(n)` for each n, and return the messages."""
    lines = [header, *map(format_row, ROW_NUMBERS), end]
    Path(name).write_text("\n".join(lines), encoding=encoding)
    fast_options = "--method super-learner --learners linear --threads 1"
    return run_command(f"fit {name} -t y -o m {fast_options} {options}", exit_code).stderr


def run_predict(text, exit_code=0, encoding="utf-8"):
    Path("new.csv").write_text(text, encoding=encoding)
    result = run_command("predict m new.csv", exit_code)
    return result.stderr if exit_code else pd.read_csv(StringIO(result.stdout), dtype=str)


def predict_approx(text, **kwargs):
    return pytest.approx(run_predict(text, **kwargs)["prediction"].astype(float).tolist(), abs=0.01)


def test_missing_percent_sign_is_an_error():
    run_fit("rate,y", lambda n: f"{n}.5%,{n}.5")
    assert predict_approx("rate\n20%\n") == [20]
    assert "'20' lacks the % sign" in run_predict("rate\n20\n", exit_code=1)


def test_two_digit_years():
    run_fit("born,y", lambda n: f"01/20/{54 + n},{1954 + n}")
    assert predict_approx("born\n01/20/45\n01/20/05\n") == [1945, 2005]


def test_target_with_currency_and_multipliers():
    messages = run_fit("x,y", lambda n: f"{n},{['-', f'${n}M', f'${n}000K'][n % 3]}")
    assert "Task: regression" in messages and "Dropped 10 of 30 rows" in messages
    assert predict_approx("x\n2\n") == [2e6]


def test_number_like_target_requires_task():
    assert "--task" in run_fit("x,y", lambda n: f"{n},{n % 15} to {n % 15 + 1} or so", exit_code=1)


def test_zeros_need_no_currency():
    run_fit("price,y", lambda n: f"${n}.99,{n}.99" if n % 10 == 0 else "0,0")
    assert predict_approx("price\n$2.99\n") == [2.99]


def test_multiplier_and_plus_suffixes():
    run_fit(
        "size,users,y", lambda n: f'{n}{"kM"[n % 2]},"{n * n},000+",{n * [1e-3, 1][n % 2] + n * n}'
    )
    assert predict_approx('size,users\n38.5M,"16,000+"\n') == [54.5]


@pytest.mark.parametrize("labels", [("007", "010"), ("01", "02"), ("FALSE", "TRUE"), ("1.50", "2")])
def test_class_labels_keep_their_text_format(labels):
    run_fit("x,y", lambda n: f"{n},{labels[n > 15]}")
    actual = run_predict("x\n1\n30\n")
    assert tuple(actual["prediction"]) == labels
    assert list(actual)[1:] == [f"probability_{label}" for label in labels]


def test_zero_padded_digits_are_categories_unless_listed_in_number():
    assert "1 category" in run_fit("zip,y", lambda n: f"0100{n % 3},{n % 3}")
    assert predict_approx("zip\n01002\n1001\n") == [2, 1]
    assert "1 number" in run_fit("zip,y", lambda n: f"0100{n % 3},{n % 3}", "--number zip")


def test_text_stays_text_in_the_model():
    run_fit("size,y", lambda n: f"{n % 3}.5,{(n % 3) ** 2}", "--text size")
    assert predict_approx("size\n1.5\n") == [1]


def test_predict_uses_the_training_decimal_mark():
    run_fit("a;b;y", lambda n: f"{n},25;{n % 2};{n},25")
    assert predict_approx("a;b\n1,250;1\n") == [1.25]
    assert predict_approx("a,b\n1.250,1\n") == [1.25]
    assert "'2,523' may have decimals or thousands" in run_predict("a;b\n1,5;2,523\n", exit_code=1)
    run_fit("a;y", lambda n: f"{n},25;{n},25")
    assert predict_approx("a\n1,250\n2,500\n") == [1.25, 2.5]
    run_fit("a,b,y", lambda n: f'"{n * 100_000:,}",{n % 2},{n}')
    assert predict_approx('a,b\n"900,000",1\n') == [9]
    assert "--decimal" in run_predict("a;b\n900,000;1\n", exit_code=1)


def test_space_as_thousands_separator_in_semicolon_file():
    run_fit("name;area;y", lambda n: f"Person {n};{n}\xa0000,5;{2 * n}\xa0001,0")
    assert predict_approx("area\n500\n") == [1000]


def test_user_text_that_looks_like_an_option_is_not_rewritten():
    messages = run_fit("`keep`,x,y", lambda n: f",{n},{n}")
    assert "Excluded column '`keep`': it is empty. --keep overrides this." in messages
    messages = run_fit("`date_order`,y", lambda n: f"01/02/{2000 + n},{n}", exit_code=1)
    assert "column '`date_order`': '01/02/2001'" in messages and "Set --date-order" in messages


def test_footnote_is_skipped():
    messages = run_fit("x,y", lambda n: f"{n},{n}", end=",\nSource: made up,\n")
    assert "'Source: made up'" in messages and "Using 30 rows" in messages


@pytest.mark.parametrize("header", ["a,y,Range,\n,,Low,High", "a,y,Range,\n,Response,Low,High"])
def test_two_header_rows(header):
    assert "Lines 1 and 2 are the header" in run_fit(header, lambda n: f"{n % 2},{n},{n},{n * n}")
    assert predict_approx(f"{header}\n1,,7,49\n") == [7]
    assert predict_approx("a,Low,High\n1,7,49\n") == [7]


@pytest.mark.parametrize(("options", "inputs"), [("", "3 number"), ("--drop rank", "1 number")])
def test_duplicate_column_name(options, inputs):
    assert inputs in run_fit("rank,x,rank,y", lambda n: f"{n % 2},{n},{n % 3},{n}", options)


def test_guessed_encoding_is_logged_and_specified_encoding_is_saved():
    def format_row(n):
        return ["Zoë,1", "Jos\x81,2", "Ann,3"][n % 3]

    assert "set --encoding" in run_fit("name,y", format_row, encoding="latin-1")
    run_fit("name,y", format_row, "--encoding latin-1", encoding="latin-1")
    for encoding in ("latin-1", "utf-8", "utf-16"):
        assert predict_approx("name\nZoë\nJos\x81\n", encoding=encoding) == [1, 2]


def test_error_lists_every_invalid_column():
    messages = run_fit(
        "a,b,y", lambda n: f"{n} kmpl,{n} bhp,{n}", exit_code=1, end="1 km/kg,null bhp,1"
    )
    assert "'1 km/kg'" in messages and "'null bhp'" in messages
    run_fit("a,b,y", lambda n: f"{n} kmpl,{n % 7} bhp,{n}")
    messages = run_predict("a,c\n3 mpg,1\n", exit_code=1)
    assert "'3 mpg' is not a number in kmpl" in messages and "no column is called 'b'" in messages


def test_sparse_text_column_is_excluded_as_sparse():
    assert "only 1 of 30 rows" in run_fit("x,note,y", lambda n: f"{n},{'' if n > 1 else 'YES'},{n}")


def test_arff():
    header = "@relation demo\n@attribute x numeric\n@attribute y numeric\n@data"
    run_fit(header, lambda n: f"{n},{2 * n}", name="train.arff")
    assert predict_approx("x\n4\n") == [8]


def test_times_of_day_and_zones():
    run_fit("at,y", lambda n: f"{n // 2}:{n % 2 * 30:02},{n}")
    assert predict_approx("at\n1:30 PM\n") == [27]
    run_fit("at,y", lambda n: f"2024-01-01T{n // 2:02}:{n % 2 * 30:02}+02:00,{n}")
    assert predict_approx("at\n2024-01-01T03:00Z\n2024-01-01 05:00\n") == [10, 10]
