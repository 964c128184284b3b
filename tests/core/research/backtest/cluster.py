"""A Dask cluster of two workers, on loopback only."""

import logging

from distributed import LocalCluster


def two_workers(*, processes):
    """Workers in this process start faster, and what they are sent still crosses a socket."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=processes,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
