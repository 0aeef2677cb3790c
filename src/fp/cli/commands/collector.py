"""`fp collector`."""


def command() -> None:
    """Print the collector as one file, for a box without SSH."""
    from fp.transport.payload import one_file  # which no other command needs at start

    print(one_file(), end="")
