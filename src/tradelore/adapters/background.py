"""How a server's helper process behaves."""

import multiprocessing
import os
import signal
import threading


def work_in_the_background() -> None:
    """It yields to the server, leaves Ctrl-C to it, and ends when it does, even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(19)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
