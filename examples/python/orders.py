#!/usr/bin/env python3
"""The producer and the worker of docs/guide.md, with stomp.py.

    orders.py produce    sends each line of standard input as an order
    orders.py work       turns each order into an invoice, until it is stopped

STOMP_ADDRESS lists the data nodes as HOST:PORT,HOST:PORT.
"""

import itertools
import logging
import os
import queue
import sys
import time

import stomp
from stomp.utils import Frame

NODES = itertools.cycle(os.environ.get("STOMP_ADDRESS", "127.0.0.1:61613,127.0.0.1:61614").split(","))
CONNECTION_LOST = (OSError, stomp.exception.StompException)


class Inbox(stomp.ConnectionListener):
    """Hands the frames of one connection from stomp.py's thread to the main thread, and then None."""

    def __init__(self) -> None:
        self.frames: queue.Queue[Frame | None] = queue.Queue()

    def put(self, frame: Frame) -> None:
        self.frames.put(frame)

    on_connected = on_message = on_receipt = on_error = put

    def on_disconnected(self) -> None:
        self.frames.put(None)

    def next(self) -> Frame:
        """Waits for a frame. A lost connection raises, and a refusal ends the program."""
        frame = self.frames.get()
        if frame is None:
            raise ConnectionError("the connection was closed")
        if frame.cmd == "ERROR":
            sys.exit(f"the broker refused: {frame.body}")
        return frame


def connect() -> tuple[stomp.Connection12, Inbox]:
    """Tries the nodes in turn until one answers."""
    while True:
        host, port = next(NODES).rsplit(":", 1)
        # The broker beats each second, so a node that goes silent is soon given up.
        conn = stomp.Connection12([(host, int(port))], heartbeats=(10_000, 1000), timeout=5, reconnect_attempts_max=1)
        inbox = Inbox()
        conn.set_listener("inbox", inbox)
        try:
            conn.connect()
            inbox.next()  # CONNECTED
            return conn, inbox
        except CONNECTION_LOST:
            print(f"no answer from {host}:{port}", file=sys.stderr)
            time.sleep(0.1)


def produce() -> None:
    conn, inbox = connect()
    for line in sys.stdin:
        order = line.strip()
        headers = {"_AMQ_DUPL_ID": f"order-{order}", "receipt": "stored"}
        while True:
            try:
                conn.send("/queue/orders", order, "text/plain", headers)
                inbox.next()  # the RECEIPT
                break
            except CONNECTION_LOST:
                conn, inbox = connect()  # and send it again, with the same id


def work() -> None:
    while True:
        conn, inbox = connect()
        try:
            conn.subscribe("/queue/orders", id="1", ack="client-individual", headers={"prefetch-count": "10"})
            while True:
                order = inbox.next()
                print(f"working on {order.body}", flush=True)
                tx = conn.begin()
                conn.send("/queue/invoices", f"invoice for {order.body}", "text/plain", transaction=tx)
                conn.ack(order.headers["ack"], transaction=tx)
                conn.commit(tx)
        except CONNECTION_LOST:
            # Either the invoice is stored or the order comes again, so just subscribe again.
            print("the connection was lost", file=sys.stderr)


def main() -> None:
    logging.getLogger("stomp.py").setLevel(logging.CRITICAL)
    match sys.argv[1:]:
        case ["produce"]:
            produce()
        case ["work"]:
            work()
        case _:
            sys.exit("usage: orders.py produce | work")


if __name__ == "__main__":
    main()
