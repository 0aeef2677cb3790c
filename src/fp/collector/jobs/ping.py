"""For `fp hosts`: says whether the workdir and its Python can be used."""

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.probes.python import interpreter
from fp.collector.snapshot import require_workdir
from fp.shared.errors import ExpectedError
from fp.shared.protocol.messages import Message
from fp.shared.protocol.requests import Ping


def ping_job(channel: ControllerChannel, context: ProbeContext, request: Ping) -> None:
    try:
        if not request.has_workdir:
            raise ExpectedError("it has no workdir; set `workdir` to the checkout there, or pass --workdir")
        require_workdir(context)
    except ExpectedError as error:
        return channel.tell(Message.ANSWER, {"python": None, "workdir_problem": str(error)})
    report = interpreter.interpreter_info(context)
    return channel.tell(Message.ANSWER, {"python": report["version"] if report else None, "workdir_problem": None})
