"""The entry point of a pushed collector: read one request, do its job, send the end frame."""

import contextlib
import gc
import os
import sys
import time
from typing import Dict

from fp.collector.channel import ControllerChannel, ControllerLost
from fp.collector.context import ProbeContext, Target
from fp.collector.digest_cache import DigestCache
from fp.collector.login_shell import Login, ask_login_shell
from fp.collector.workdir import find_workdir, in_inner_project
from fp.protocol import portable, requests
from fp.protocol.machine import login_environment
from fp.protocol.messages import Message
from fp.util import subprocesses
from fp.util.errors import StepError, is_bug, reason_for


def main(files: Dict[str, str], encoded: bytes) -> None:
    nonce, patience, workdir, lc_ctype = sys.argv[1:5]
    channel, is_finished = None, False
    try:
        os.chdir("/")  # so that this process is nobody's leftover
        request, settings = requests.decode(portable.loads(encoded))
        environ = login_environment(lc_ctype)
        if settings.ticket.id:
            durable = __import__(requests.DURABLE_CHANNEL, fromlist=["DurableChannel"]).DurableChannel
            channel = durable(nonce, float(patience) or None, settings.ticket, environ)
            channel.is_timed = bool(requests.command_of(request).timeout)  # type: ignore[union-attr]
        else:
            channel = ControllerChannel(nonce, float(patience) or None)
        digests = DigestCache(settings.rereads, settings.awaits_digests)
        channel.on(Message.DIGESTS, digests.receive)
        channel.tell(Message.HELLO, time.time())
        if not isinstance(request, requests.TakeSnapshot):
            gc.enable()  # the bootstrap turned it off: a snapshot makes many objects and no garbage
        try:
            job = requests.JOBS[type(request)]
            module = __import__("fp." + job.module, fromlist=[job.function])
            target = _target(workdir, environ, settings, job)
            target, settings = in_inner_project(target, settings, requests.command_of(request))
            context = ProbeContext(target, settings, files, requests.command_of(request))
            context.digests = digests
            getattr(module, job.function)(channel, context, request)
        except Exception as error:
            if is_bug(error):
                channel.tell(Message.BUG, [reason_for(error), _traceback(error)])
            else:
                channel.tell(Message.FAILURE, reason_for(error))
        else:
            channel.send(Message.END)
        is_finished = True
    except ControllerLost:
        pass
    except Exception as error:  # before there is a channel to say it on
        os.write(2, os.fsencode(reason_for(error)))
    finally:
        with contextlib.suppress(BaseException):
            if channel:
                channel.close(is_finished=is_finished)
        os._exit(0)  # the channel's threads must not delay or disturb the exit


def _traceback(error: Exception) -> str:
    """Name each frame's file, line and function."""
    import traceback

    stack = traceback.extract_tb(error.__traceback__)
    return "\n".join(f"  {frame.filename}, line {frame.lineno}, in {frame.name}" for frame in stack)


def _target(workdir: str, environ: Dict[str, str], settings: requests.Settings, job: requests.CollectorJob) -> Target:
    needs_login = job.needs_login or not subprocesses.which("git", environ.get("PATH", os.defpath), "/")
    login = ask_login_shell(environ) if settings.is_bare_login and needs_login else Login()
    variables = {**login.added_to({**settings.dropped, **environ}), **settings.variables}
    target = Target(workdir or os.devnull, variables, login=login)
    try:
        home = environ.get("HOME") or os.path.expanduser("~")
        return target if workdir else target._replace(workdir=find_workdir(settings.project, home, target.environ))
    except StepError as error:
        return target._replace(no_workdir=error)  # a replay can do without
