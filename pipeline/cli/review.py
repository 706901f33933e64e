"""`munseo review`."""

COMMANDS = ()
