#!/usr/bin/env python3
"""A producer with many sends in flight, which carries on through a failover with stomp.py.

It sends each line of standard input to a queue, consumes that queue, and prints each line once:

    seq 10000 | python3 failover.py 127.0.0.1:61613 127.0.0.1:61614

Read orders.py first, which waits for each receipt. This adds what speed takes: a window of unconfirmed
sends, replaces-session to keep them in order, and resent-since in case the broker has forgotten an id.
"""

import logging
import sys
import time
import uuid
from collections.abc import Iterator

import stomp
from stomp.utils import Frame

from orders import CONNECTION_LOST, Inbox

QUEUE = "/queue/python-example"
WINDOW = 50  # lines on their way at once
PATIENCE = 60  # seconds


class Relay:
    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines
        self.session = ""
        self.position = ""
        # duplicate id -> (line, journal position before its first send)
        self.unconfirmed: dict[str, tuple[str, str]] = {}
        self.awaited: set[str] = set()  # duplicate ids of lines that have not come back
        self.unsettled: set[str] = set()  # message-ids that are printed, and whose ack has no receipt
        self.heard = time.monotonic()

    def run(self, conn: stomp.Connection12, inbox: Inbox) -> None:
        """Works on one connection until all is done, or raises because it is lost."""
        # Replacing the last session keeps what was held up on it from arriving after its resend.
        conn.connect(headers={"want-position": "true", "replaces-session": self.session})
        connected = inbox.next().headers
        self.position, self.session = connected["journal-position"], connected["session"]
        conn.subscribe(QUEUE, id="1", ack="client-individual")
        for dup_id, (line, position) in self.unconfirmed.items():
            # With resent-since, a broker that has forgotten the id refuses instead of doubling.
            self.send(conn, dup_id, line, {"resent-since": position})
        while True:
            self.fill_window(conn)
            if not self.unconfirmed and not self.awaited:
                break
            self.handle(conn, inbox.next())
        # Its receipt confirms the last acks.
        conn.send_frame("DISCONNECT", {"receipt": "goodbye"})
        while inbox.next().headers.get("receipt-id") != "goodbye":
            pass

    def fill_window(self, conn: stomp.Connection12) -> None:
        while len(self.awaited) < WINDOW and (line := next(self.lines, None)) is not None:
            dup_id = uuid.uuid4().hex
            self.unconfirmed[dup_id] = (line, self.position)
            self.awaited.add(dup_id)
            self.send(conn, dup_id, line, {})

    def send(self, conn: stomp.Connection12, dup_id: str, line: str, headers: dict[str, str]) -> None:
        conn.send(QUEUE, line, headers={"_AMQ_DUPL_ID": dup_id, "receipt": dup_id, **headers})

    def handle(self, conn: stomp.Connection12, frame: Frame) -> None:
        self.heard = time.monotonic()
        headers = frame.headers
        if frame.cmd == "RECEIPT":
            self.position = headers["journal-position"]
            self.unconfirmed.pop(headers["receipt-id"], None)
            self.unsettled.discard(headers["receipt-id"])
            return
        if headers["message-id"] not in self.unsettled:
            self.unsettled.add(headers["message-id"])
            self.awaited.discard(headers.get("_AMQ_DUPL_ID"))
            print(frame.body, flush=True)
        conn.ack(headers["ack"], receipt=headers["message-id"])


def main() -> None:
    addresses = sys.argv[1:] or ["127.0.0.1:61613", "127.0.0.1:61614"]
    hosts = [(host, int(port)) for host, port in (a.rsplit(":", 1) for a in addresses)]
    logging.getLogger("stomp.py").setLevel(logging.CRITICAL)
    relay = Relay(line.rstrip("\n") for line in sys.stdin)
    while time.monotonic() - relay.heard < PATIENCE:
        conn = stomp.Connection12(hosts, heartbeats=(4000, 4000), timeout=10, reconnect_attempts_max=len(hosts))
        inbox = Inbox()
        conn.set_listener("inbox", inbox)
        try:
            return relay.run(conn, inbox)
        except CONNECTION_LOST as error:
            print(f"reconnecting: {error!r}", file=sys.stderr)
            hosts.append(hosts.pop(0))
            time.sleep(0.1)
    sys.exit(f"no broker has answered for {PATIENCE} s")


if __name__ == "__main__":
    main()
