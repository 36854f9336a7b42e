"""The conflict task: will two flights come too near each other?"""
