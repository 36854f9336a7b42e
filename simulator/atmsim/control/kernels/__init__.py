"""The compiled part of control.

The `planner` chooses a manoeuvre for one flight, which `trials` tunes and `paths` lays out.
`trajectory_synthesis` flies a copy of the aircraft along it, by the clearances of `vectoring` and
`levels_and_speeds`, and the `conflict_probe` checks the result against all other plans. Once it is
accepted, `monitoring` issues those clearances to the real aircraft as they fall due, and corrects
its drift.
"""
