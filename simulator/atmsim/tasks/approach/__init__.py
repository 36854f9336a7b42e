"""The approach task: how long until a flight lands?"""
