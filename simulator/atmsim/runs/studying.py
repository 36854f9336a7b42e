"""`atmsim bench STUDY`: a paper's experiments, with its figures beside ours."""

import fnmatch
import time
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.folder import DatasetFolder
from atmsim.errors import InputError, unknown
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.lineup import line_up
from atmsim.evaluation.scorer import Scorer
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.model_cache import warmed_up
from atmsim.runs.portions import divided, whole
from atmsim.runs.recording import header
from atmsim.runs.reporting import with_report
from atmsim.runs.result import Result
from atmsim.runs.running import checked_out, score_portion
from atmsim.runs.sources import open_source
from atmsim.runs.training import train_all
from atmsim.scenario.document import Document
from atmsim.scenario.study import Case, Gain, load_study


@command
def study(
    source: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Run each case of a study file, or of a bundled study. See `Result.comparison`."""
    started_s, (path, document, spec) = time.perf_counter(), load_study(source)
    folder, rows, records = checked_out(out, overwrite), [], []
    for index, case in enumerate(spec.cases):
        last_header, last_facts, case_records = _run_case(case, index, document)
        for record in case_records:
            own = {
                "case": case.name,
                "leaky": case.split == "rows",
                "predictor": record["predictor"],
            }
            costs = record.pop("costs")
            figures = record["metrics"] | {
                name: {"value": cost, "low": None, "high": None} for name, cost in costs.items()
            }
            if published_shares := case.published_importance.get(record["predictor"]):
                record["importance"]["published"] = {"factors": published_shares}
            records.append(own | record)
            published = case.published.get(record["predictor"], {})
            patterns = [*spec.metrics, *published, *(each.metric for each in spec.gains)]
            for pattern in patterns:
                if not fnmatch.filter(figures, pattern):
                    raise document.error(("metrics",), unknown("metric", pattern, figures))
            for metric in dict.fromkeys(
                name for each in patterns for name in fnmatch.filter(figures, each)
            ):
                rows.append(
                    own | {"metric": metric, **figures[metric], "published": published.get(metric)}
                )
    scores = {
        "scores": records,
        "study": {"title": spec.title, "paper": spec.paper},
        "comparison": rows,
        "gains": [found for gain in spec.gains for found in _measured(gain, rows)],
    }
    with DatasetFolder(folder, overwrite, {**last_header, "name": Path(path).stem}) as written:
        manifest = written.finish(
            last_facts[-1:], {"wall_s": round(time.perf_counter() - started_s, 3)}, scores
        )
    result = Result(written.path.absolute(), manifest, scores)
    return with_report(result) if report else result


def _measured(gain: Gain, rows: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    values = {(row["case"], row["metric"], row["predictor"]): row["value"] for row in rows}
    for (case, metric, predictor), value in values.items():
        other = values.get((case, metric, gain.over))
        if (
            predictor == gain.predictor
            and fnmatch.fnmatchcase(metric, gain.metric)
            and value
            and other
        ):
            yield gain.model_dump() | {
                "case": case,
                "metric": metric,
                "measured": 1 - value / other,
            }


def _run_case(
    case: Case, index: int, document: Document
) -> tuple[Mapping[str, Any], list[dict[str, Any]], list[dict[str, Any]]]:
    try:
        runs = open_source(case.source, case.set, case.runs)
    except InputError as error:
        raise document.error(("cases", index, "source"), str(error)) from None
    plug_ins = line_up(
        case.predictors,
        None,
        {},
        lambda key, problem: document.error(("cases", index, *key), problem),
    )
    for label in case.published.keys() - {each.label for each in plug_ins}:
        raise document.error(
            ("cases", index, "published", label),
            unknown("predictor", label, (each.label for each in plug_ins)),
        )
    if runs.dataset or case.split == "rows":
        training, testing = divided(runs, row_share=case.test_share * (case.split == "rows"))
        plug_ins = train_all(plug_ins, training)
    else:
        testing, plug_ins = whole(runs), warmed_up(plug_ins, runs.loaded)
    testing.check_unseen(plug_ins)
    first = runs.feed(testing.numbers[0])
    scorer = Scorer(
        SourceCapabilities(first), plug_ins, runs=len(testing.numbers), importance=case.importance
    )
    facts, _ = score_portion(testing, first, scorer, [], lambda name, content: None)
    records, seconds = scorer.records(), scorer.seconds_per_question()
    for record, each in zip(records, plug_ins, strict=True):
        question_s = seconds[each.label]
        record["costs"] = {
            "training_s": each.training_s,
            "microseconds": question_s and 1e6 * question_s,
        }
    return header(runs), facts, records
