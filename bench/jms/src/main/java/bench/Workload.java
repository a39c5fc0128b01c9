package bench;

/** The workloads of "stompd bench", which docs/benchmarks.md describes. */
enum Workload {
    STREAM(4, 256, 1024, 4),
    SMALL(4, 256, 128, 4),
    SYNC(32, 1, 1024, 4),
    TX(8, 1, 1024, 4),
    LATENCY(1, 1, 1024, 1),
    FANOUT(1, 256, 128, 100);

    final int producers;
    /** How many sends or transactions each producer may have unconfirmed. */
    final int unconfirmed;
    final int bodyBytes;
    final int consumers;

    Workload(int producers, int unconfirmed, int bodyBytes, int consumers) {
        this.producers = producers;
        this.unconfirmed = unconfirmed;
        this.bodyBytes = bodyBytes;
        this.consumers = consumers;
    }

    /** How often each message is delivered. */
    int copies() {
        return this == FANOUT ? consumers : 1;
    }
}
