"""Code that both the controller and the collector use. It is sent to hosts: standard library only, Python 3.6."""
