"""The page of a comparison: its findings, its capacity curves, and the figures behind them."""
