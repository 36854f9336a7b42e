"""The options of `atmsim import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import atmsim
from atmsim.cli import arguments
from atmsim.cli.working import working


def import_(
    files: Annotated[
        list[Path],
        Argument(
            help="CSV, Parquet, JSON, Excel or BaseStation files, plain or gzipped; or folders."
        ),
    ],
    out: arguments.Out,
    airport: Annotated[
        list[str] | None,
        Option(
            metavar="ICAO",
            help="Find arrivals at this airport, or at LAT,LON. For several, write ESSA,EKCH.",
        ),
    ] = None,
    ring_nm: Annotated[
        float | None,
        Option(metavar="NM", help="Approach time starts this far from the airport. [default: 40]"),
    ] = None,
    runways: arguments.RunwayFile = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=HEADER",
            help="Say which column holds a field, as in altitude=Hoehe; repeatable.",
        ),
    ] = None,
    unit: Annotated[
        list[str] | None,
        Option(metavar="FIELD=UNIT", help="Give a field's unit, as in altitude=m; repeatable."),
    ] = None,
    phase: Annotated[
        list[str] | None,
        Option(metavar="NAME=PHASE", help="Translate a phase, as in approach=descent; repeatable."),
    ] = None,
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The zone of times without an offset, such as Asia/Shanghai."),
    ] = None,
    date_order: Annotated[
        str | None,
        Option(metavar="ORDER", help="The order of day, month and year: dmy, mdy or ymd."),
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="The encoding of text files.")] = "utf-8",
    samples: Annotated[
        bool, Option("--samples", help="Also write each task's questions and labels.")
    ] = False,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Turn recorded tracks, an arrival log or recorder frames into a dataset."""
    from atmsim.cli.import_display import show_import

    with working():
        result = atmsim.import_traffic(
            files,
            out=out,
            airport=airport or None,
            ring_nm=ring_nm,
            runways=runways,
            columns=arguments.assignments("--column", column),
            units=arguments.assignments("--unit", unit),
            phases=arguments.assignments("--phase", phase),
            timezone=timezone,
            date_order=date_order,
            decimal=decimal,
            encoding=encoding,
            samples=samples,
            overwrite=overwrite,
        )
    show_import(result)
