"""A command never gets standard input, since a receipt could not replay it. This notices when some was given."""

import fcntl
import os
import termios


def has_unread_input() -> bool:
    try:
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False
