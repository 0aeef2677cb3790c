"""The host's end of the conversation. Standard input is also the lifeline: when it ends, so does the job."""

import os
import queue
import select
import signal
import threading
import time
import zlib
from typing import IO, Any, Dict, Iterator, Optional, Sequence

from . import frames, portable
from .recorder import Recorder

CLEAN_UP_SECONDS = 60


class Lost(BaseException):
    """Raised in the main thread when the controller is gone, so that `finally` blocks clean up."""


class Wire(Recorder):
    def __init__(self, sources: Dict[str, str], nonce: str, patience: Optional[float]) -> None:
        super().__init__(sources)
        self._nonce = nonce
        self._patience = patience
        self._lost = False
        self._writing = threading.Lock()
        self._inbox: "queue.Queue[frames.Frame]" = queue.Queue(16)
        self._main_thread = threading.get_ident()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, self._give_up)
        for loop in (self._listen, self._beat):
            threading.Thread(target=loop, daemon=True).start()

    def record(self, path: Sequence[str], value: object) -> None:
        self.tell("record", [path, value])

    def share(self, objects: Dict[str, bytes]) -> None:
        for digest in self.ask("offer", list(objects)) if objects else []:
            packer = zlib.compressobj(1, zlib.DEFLATED, 31)
            packed = packer.compress(objects[digest]) + packer.flush()
            for start in range(0, len(packed), frames.CHUNK):
                self.send("data", packed[start : start + frames.CHUNK])
            self.tell("object", digest)

    def output(self, stream: str, data: bytes) -> None:
        self.send(stream, data)

    def sync(self) -> None:
        self.ask("sync", None)

    def send_file(self, file: IO[bytes], about: object) -> None:
        for block in iter(lambda: file.read(frames.CHUNK), b""):
            self.send("data", block)
        self.tell("file", about)

    def tell(self, kind: str, value: object) -> None:
        self.send(kind, portable.dumps(value))

    def ask(self, kind: str, value: object) -> Any:
        self.tell(kind, value)
        return self.receive()

    def receive(self) -> Any:
        return portable.loads(self._inbox.get().payload)

    def receive_stream(self) -> Iterator[bytes]:
        """Pieces of a file from the controller. An empty frame ends it."""
        return iter(lambda: self._inbox.get().payload, b"")

    def send(self, kind: str, payload: bytes = b"") -> None:
        if self._lost:
            return
        rest = memoryview(frames.encode(self._nonce, kind, payload))
        with self._writing:
            try:
                while rest:
                    rest = rest[os.write(1, rest) :]
            except OSError:
                signal.pthread_kill(self._main_thread, signal.SIGTERM)

    def _give_up(self, *_: object) -> None:
        if not self._lost:
            self._lost = True
            signal.alarm(CLEAN_UP_SECONDS)  # its default action ends a clean-up that hangs
            raise Lost

    def _listen(self) -> None:
        reader = frames.FrameReader(self._nonce)
        try:
            while select.select([0], [], [], self._patience)[0]:
                data = os.read(0, frames.CHUNK)
                if not data:
                    break
                reader.feed(data)
                for frame in reader.take():
                    if frame.kind == "stop":
                        self.interrupt(int(frame.payload))
                    elif frame.kind != "beat":
                        self._inbox.put(frame)
        except (OSError, frames.FrameError):
            pass
        signal.pthread_kill(self._main_thread, signal.SIGTERM)

    def _beat(self) -> None:
        while True:
            time.sleep(frames.HEARTBEAT_SECONDS)
            self.send("beat")
