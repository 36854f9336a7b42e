"""Answers with models of `trajectory.residual` that earlier releases saved. None is trained."""
