"""fp ties a test result to the source, interpreter, packages and command that produced it.

The command line and its JSON are the public interface. Modules below this one may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
