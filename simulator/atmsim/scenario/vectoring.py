"""Schema of `vectoring`: how far controllers take flights off their routes."""

from typing import Annotated

from pydantic import Field

from atmsim.scenario.fields import Fraction, Section
from atmsim.scenario.free_flight import Range


class Vectoring(Section):
    """A vectored arrival leaves its route, and is led to the final approach by headings."""

    share: Fraction = 0
    """The share of arrivals that are vectored. With 0, flights keep to their routes."""
    leave_share: Range[Fraction] = (0, 0.7)
    """How much of its route a flight flies before it is vectored.

    Each flight draws a share of the way from the entry to the base leg from this range.
    """
    final_nm: float = Field(10, ge=5, le=25)
    """The median distance from the threshold at which the centreline is met, without delay."""
    final_log_sd: float = Field(0.22, ge=0, le=0.6)
    """The standard deviation of the logarithm of `final_nm`, from flight to flight."""
    intercept_deg: Range[Annotated[float, Field(ge=15, le=45)]] = (20, 40)
    """The range of the angle at which flights meet the centreline."""
    downwind_nm: Range[Annotated[float, Field(ge=3, le=20)]] = (4.5, 8)
    """The range of the downwind leg's distance from the centreline."""
    departure_direct_share: Fraction = 0
    """The share of departures that are sent direct to their last fix."""
