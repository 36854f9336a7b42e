"""Fuel and CO2, from OpenAP's drag polars and fuel curves, with flaps, gear and idle flow added."""

from atmsim.fuel.estimate import FuelEstimate, estimate_fuel

__all__ = ["FuelEstimate", "estimate_fuel"]
