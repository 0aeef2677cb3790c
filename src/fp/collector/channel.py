"""Where a job's evidence goes, and the host's end of the link. When that is lost, the job ends."""

import abc
import os
import queue
import select
import signal
import threading
import time
import zlib
from typing import IO, Any, Callable, Dict, Iterator, List, Optional, Sequence

from fp.protocol import messages, portable
from fp.protocol.messages import Message
from fp.util.errors import StepError

CLEAN_UP_SECONDS = 60
Objects = Dict[str, Callable[[], bytes]]  # by digest. Each is made only if the controller lacks it.


class Recorder(abc.ABC):
    is_far = False  # whether output goes over a link, which may be slow

    def __init__(self) -> None:
        self.stop = threading.Event()  # set when the user interrupts
        self.stop_signal = 0

    @abc.abstractmethod
    def record(self, path: Sequence[str], value: object) -> None:
        """Set one field of the receipt, such as ["before", "git"]."""

    @abc.abstractmethod
    def share(self, objects: Objects) -> None:
        """Hand over objects, by digest."""

    @abc.abstractmethod
    def output(self, stream: Message, data: bytes) -> None:
        """Pass on the output of the command, or of `setup`."""

    @abc.abstractmethod
    def started(self) -> None:
        """Say that the command is about to start, and wait until all that was recorded is safe."""

    def keep_digests(self, packed: bytes) -> None:  # noqa: B027
        """Hand over the digests of the installed files, for the next job."""

    def hurry(self) -> None:  # noqa: B027
        """Leave out the output that waits, but for its end, as the command was cut short."""

    def interrupt(self, number: int) -> None:
        self.stop_signal = number
        self.stop.set()


class ControllerLost(BaseException):
    """Raised in the main thread when the controller is gone, so that `finally` blocks clean up."""


class ControllerChannel(Recorder):
    def __init__(self, nonce: str, patience: Optional[float]) -> None:
        super().__init__()
        self._nonce = nonce
        self._patience = patience
        self.is_far = patience is not None
        self._lost = False
        self._writing = threading.Lock()
        self._inbox: "queue.Queue[messages.Frame]" = queue.Queue(16)
        self._main_thread = threading.get_ident()
        self._handlers: Dict[str, Callable[[bytes], object]] = {}
        self.on(Message.STOP, lambda payload: self.interrupt(int(payload)))
        self.on(Message.BEAT, lambda payload: None)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, self._give_up)
        for loop in (self._listen, self._beat):
            threading.Thread(target=loop, daemon=True).start()

    def on(self, kind: Message, handler: Callable[[bytes], object]) -> None:
        """Have each message of this kind handled as it comes, and not when the job asks for one."""
        self._handlers[kind.value] = handler

    def record(self, path: Sequence[str], value: object) -> None:
        self.tell(Message.RECORD, [path, value])

    def share(self, objects: Objects) -> None:
        if not objects:
            return
        for digest in self.offer(Message.OFFER_OBJECTS, list(objects)):
            packer = zlib.compressobj(1, zlib.DEFLATED, 31)
            packed = packer.compress(objects[digest]()) + packer.flush()
            for start in range(0, len(packed), messages.CHUNK):
                self.send(Message.DATA, packed[start : start + messages.CHUNK])
            self.tell(Message.OBJECT, digest)

    def keep_digests(self, packed: bytes) -> None:
        self.send(Message.DIGESTS, packed)

    def output(self, stream: Message, data: bytes) -> None:
        self.send(stream, data)

    def started(self) -> None:
        self.tell(Message.STARTED, None)
        self.receive(Message.PROCEED)

    def send_file(self, file: IO[bytes], about: object) -> None:
        for block in iter(lambda: file.read(messages.CHUNK), b""):
            self.send(Message.DATA, block)
        self.tell(Message.FILE, about)

    def tell(self, kind: Message, value: object) -> None:
        self.send(kind, portable.dumps(value))

    def offer(self, kind: Message, names: List[str]) -> List[str]:
        """Return those that the controller wants."""
        self.tell(kind, names)
        return list(self.receive(Message.WANT))

    def fetch(self, kind: Message, value: object) -> Iterator[bytes]:
        """Ask the controller for a pack or a file, and yield its pieces."""
        self.tell(kind, value)
        return iter(lambda: self._next_payload(Message.DATA), b"")

    def receive(self, kind: Message) -> Any:
        return portable.loads(self._next_payload(kind))

    def _next_payload(self, kind: Message) -> bytes:
        frame = self._inbox.get()
        if frame.kind != kind.value:
            raise StepError(f"the controller sent `{frame.kind}` in place of `{kind.value}`")
        return frame.payload

    def send(self, kind: Message, payload: bytes = b"") -> None:
        if not self._lost:
            self.write(kind, payload)

    def write(self, kind: Message, payload: bytes = b"") -> None:
        """Put a frame on the link."""
        rest = memoryview(messages.encode(self._nonce, kind.value, payload))
        with self._writing:
            try:
                while rest:
                    rest = rest[os.write(1, rest) :]
            except OSError:
                self.link_lost()

    def link_lost(self) -> None:
        signal.pthread_kill(self._main_thread, signal.SIGTERM)

    def close(self, *, is_finished: bool) -> None:
        """Do what is left once the job has ended, or was given up."""

    def _give_up(self, *_: object) -> None:
        if not self._lost:
            self._lost = True
            signal.alarm(CLEAN_UP_SECONDS)  # its default action ends a clean-up that hangs
            raise ControllerLost

    def _listen(self) -> None:
        reader = messages.FrameReader(self._nonce)
        try:
            while select.select([0], [], [], self._patience)[0]:
                data = os.read(0, messages.CHUNK)
                if not data:
                    break
                reader.feed(data)
                for frame in reader.take():
                    if frame.kind in self._handlers:
                        self._handlers[frame.kind](frame.payload)
                    else:
                        self._inbox.put(frame)
        except (OSError, messages.FrameError):
            pass
        self.link_lost()

    def _beat(self) -> None:
        while True:
            time.sleep(messages.HEARTBEAT_SECONDS)
            self.write(Message.BEAT)
