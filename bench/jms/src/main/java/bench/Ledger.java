package bench;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Numbers the messages of a run from zero, and keeps a bit for each delivery that has arrived. A body is its number,
 * and then a stretch of fixed noise that the number chooses, so it does not compress and any change to it shows.
 */
final class Ledger {
    private static final int NOISE_BYTES = 8 << 20;
    private static final byte[] NOISE = new byte[2 * NOISE_BYTES];

    static {
        new Random(0).nextBytes(NOISE);
    }

    private final Workload workload;
    private final AtomicInteger issued = new AtomicInteger();
    private final AtomicLong confirmed = new AtomicLong();
    private final AtomicReference<Exception> failure = new AtomicReference<>();
    private final BitSet arrived = new BitSet();
    private long consumed;
    private long doubled;

    Ledger(Workload workload) {
        this.workload = workload;
    }

    int issue() {
        return issued.getAndIncrement();
    }

    byte[] body(int number) {
        int start = (int) ((long) number * workload.bodyBytes % NOISE_BYTES);
        byte[] body = Arrays.copyOfRange(NOISE, start, start + workload.bodyBytes);
        ByteBuffer.wrap(body).putInt(number);
        return body;
    }

    void confirm(int messages) {
        confirmed.addAndGet(messages);
    }

    /** Enters a delivery. On a topic each consumer has its own copy, and on a queue there is only copy 0. */
    void arrive(byte[] body, int copy) {
        int number = body != null && body.length == workload.bodyBytes ? ByteBuffer.wrap(body).getInt() : -1;
        if (number < 0 || number >= issued.get() || !Arrays.equals(body, body(number))) {
            fail(new IllegalStateException("a message is damaged, or not of this run"));
            return;
        }
        mark(Math.toIntExact((long) number * workload.copies() + copy));
    }

    private synchronized void mark(int delivery) {
        if (arrived.get(delivery)) {
            doubled++;
        } else {
            arrived.set(delivery);
            consumed++;
        }
    }

    /** The deliveries that confirmed messages are owed. */
    long due() {
        return confirmed.get() * workload.copies();
    }

    synchronized long consumed() {
        return consumed;
    }

    /** Keeps the first failure of any thread, for the one that leads the run. */
    void fail(Exception cause) {
        failure.compareAndSet(null, cause);
    }

    void requireNoFailure() throws Exception {
        Exception first = failure.get();
        if (first != null) {
            throw first;
        }
    }

    synchronized void requireEachOnce() throws Exception {
        requireNoFailure();
        long expected = (long) issued.get() * workload.copies();
        if (due() != expected || consumed != expected || doubled > 0) {
            throw new IllegalStateException("of %d messages, %d were not confirmed, %d lost and %d doubled"
                    .formatted(expected, expected - due(), expected - consumed, doubled));
        }
    }
}
