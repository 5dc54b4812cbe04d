"""Write the models that every later release must load: `python tests/saving/write.py`.

Run it when `saving.archive.FORMAT` increases. The directory of a released format is never
rewritten; `--replace` is for an unreleased one.
"""

import json
import shutil
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

import subsemble as ss
from subsemble.cli import main
from subsemble.files import read_table
from subsemble.learners import BUILT_IN
from subsemble.runtime.tags import CLASS_OF
from subsemble.saving.archive import FORMAT
from subsemble.training.metalearners import METALEARNERS

SMALL_PARAMETERS = {"forest__n_estimators": 3, "boosting__n_estimators": 10, "mlp__width": 4}


def make_table(n: int = 90) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x, colour = rng.normal(size=n).round(2), rng.choice(["red", "green", "blue"], n)
    y = (np.where(x > 0, 5 - 3 * x, x) + (colour == "red") + rng.normal(0, 0.2, n)).round(2)
    columns = {
        "x": x,
        "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.random(n).round(2)),
        "colour": colour,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n), "D"),
    }
    targets = {"y": y, "class": pd.qcut(y, 3, ["low", "mid", "high"]), "binary": y > 1}
    return pd.DataFrame(columns | targets)


def make_models() -> dict:
    """Return each model and its target, by name. Equal weights keep every learner in the file."""
    learners, tree = ["linear", "tree"], {"min_leaf_size": 15, "min_split_size": 30}
    models = {"paper": (ss.SRTRegressor.paper(forest__n_estimators=3), "y")}
    for suffix, target in [("Regressor", "y"), ("Classifier", "class"), ("Classifier", "binary")]:
        stacked, random, supervised, srt = (
            getattr(ss, family + suffix)
            for family in ("SuperLearner", "Subsemble", "SupervisedSubsemble", "SRT")
        )
        all_learners = stacked(list(BUILT_IN), metalearner="average", cv=2).set_params(
            **SMALL_PARAMETERS
        )
        named = {"learners": all_learners, "random": random(learners), "srt": srt(learners, **tree)}
        if target != "binary":
            named |= {
                name: stacked(learners, metalearner=name)
                for name in METALEARNERS
                if name not in ("auc", "log_odds")
            }
            for partitioner in ("kmeans", "tree", "colour"):
                named[f"by_{partitioner}"] = supervised(
                    learners, partitioner=partitioner, n_subsets=2
                )
        else:
            named["auc"] = stacked(learners, metalearner="auc")
        models |= {f"{target}_{name}": (model, target) for name, model in named.items()}
    for loss in ("absolute_error", "quantile"):
        models[loss] = ss.SRTRegressor(learners, loss=loss, metalearner="nonnegative", **tree), "y"
    for loss in ("poisson", "log_loss"):
        models[loss] = ss.SuperLearnerRegressor(["ridge", "tree"], loss=loss), "binary"
    models["kept"] = ss.SRTRegressor(learners, start_size=50, keep_level_one=True, **tree), "y"
    models["default"] = ss.SRTRegressor(start_size=50, cv=2).set_params(mlp__width=4), "y"
    return models


def write_other_outcomes(directory: Path, table: pd.DataFrame) -> None:
    """A survival model, which also has a column of free text."""
    notes = [
        f"a {kind} case of {colour}, no. {i}"
        for i, (colour, kind) in enumerate(table[["colour", "class"]].to_numpy())
    ]
    X = table[["x", "colour"]].assign(notes=notes)
    y = pd.DataFrame({"event": table["gappy"] > 0.2, "time": table["y"].abs()})
    model = ss.SuperLearnerSurvival(cv=2, random_state=0).set_params(mlp__width=4).fit(X, y)
    ss.save(model, directory / "survival.model")
    expected = {
        "table": X[:12].to_dict("list"),
        "survival": model.predict_survival(X[:12], [1, 2]).tolist(),
    }
    (directory / "expected.json").write_text(json.dumps(expected) + "\n")


def write_models(directory: Path) -> None:
    directory.mkdir()
    data, table = directory / "table.csv", make_table()
    table.to_csv(data, index=False)
    table = read_table(data)
    X = table.drop(columns=["y", "class", "binary"])
    models = {}
    for name, (model, target) in make_models().items():
        models[name] = model.set_params(random_state=0).fit(X, table[target])
        ss.save(model, directory / f"{name}.model")
    write_other_outcomes(directory / "other", table)
    fitted = directory / "command_line.model"
    command = ["fit", str(data), "-qt", "y", "--drop=class", "--drop=binary", "-o", str(fitted)]
    main([*command, "--learners=ridge,gp"], standalone_mode=False)
    models[fitted.stem] = ss.load(fitted)

    expected = {
        name: getattr(model, "predict_proba", model.predict)(X[:12]).tolist()
        for name, model in models.items()
    }
    (directory / "predictions.json").write_text(json.dumps(expected) + "\n")
    schema = {tag: [field.name for field in fields(CLASS_OF[tag])] for tag in sorted(CLASS_OF)}
    lines = ",\n".join(f"{json.dumps(tag)}: {json.dumps(names)}" for tag, names in schema.items())
    (directory / "schema.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    directory = Path(__file__).with_name(f"format_{FORMAT}")
    if sys.argv[1:] == ["--replace"]:
        shutil.rmtree(directory, ignore_errors=True)
    if directory.exists():
        sys.exit(f"{directory} exists. If that format is unreleased, pass --replace.")
    write_models(directory)
