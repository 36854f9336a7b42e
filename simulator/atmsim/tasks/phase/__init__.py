"""The phase task: what is a flight doing now?"""
