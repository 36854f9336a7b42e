"""The built-in controllers. They steer the world's aircraft by clearances, and by nothing else.

`protocols` says what each of them has to do, and `defaults` puts the built-in ones together.
"""
