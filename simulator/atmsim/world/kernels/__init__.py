"""The compiled part of the world.

Controllers give each flight a plan: a path, and samples of where it will be every four seconds,
kept clear of all other plans. The flight then follows its plan, with noise, at a 1 s step.
"""
