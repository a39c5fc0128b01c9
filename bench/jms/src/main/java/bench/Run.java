package bench;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** One run of a workload, on a new destination. Each producer and each consumer has a connection of its own. */
final class Run {
    /** How long nothing may move before the run gives up. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final ConnectionFactory factory;
    private final Workload workload;
    private final Ledger ledger;
    private final String name = "bench-" + UUID.randomUUID();
    private final List<Connection> connections = new ArrayList<>();
    private final List<Producer> producers = new ArrayList<>();

    Run(ConnectionFactory factory, Workload workload) {
        this.factory = factory;
        this.workload = workload;
        ledger = new Ledger(workload);
    }

    /** Returns the result as JSON. The rate is the lesser of what was confirmed and consumed while it was sending. */
    String perform(Duration duration) throws Exception {
        Destination destination = prepare();
        long start = System.nanoTime();
        producers.forEach(Producer::start);
        Thread.sleep(duration.toMillis());
        long through = Math.min(ledger.due(), ledger.consumed());
        long rate = Math.round(through * 1e9 / (System.nanoTime() - start));
        producers.forEach(Producer::finish);

        drain();
        for (Connection connection : connections) {
            connection.close();
        }
        if (workload != Workload.FANOUT) {
            sweep(destination);
        }
        ledger.requireEachOnce();
        return "{\"rate\":" + rate + ",\"consumed\":" + ledger.consumed() + "}";
    }

    private Connection connect() throws JMSException {
        Connection connection = factory.createConnection();
        connections.add(connection);
        connection.setExceptionListener(ledger::fail);
        connection.start();
        return connection;
    }

    private Destination prepare() throws JMSException {
        Destination destination = null;
        for (int i = 0; i < workload.consumers; i++) {
            Session session = connect().createSession(Session.AUTO_ACKNOWLEDGE);
            destination = workload == Workload.FANOUT ? session.createTopic(name) : session.createQueue(name);
            int copy = i % workload.copies();
            session.createConsumer(destination).setMessageListener(message -> take(message, copy));
        }
        for (int i = 0; i < workload.producers; i++) {
            producers.add(new Producer(connect(), destination, workload, ledger));
        }
        return destination;
    }

    private void take(Message message, int copy) {
        try {
            ledger.arrive(message.getBody(byte[].class), copy);
        } catch (JMSException e) {
            ledger.fail(e);
        }
    }

    /** Waits until every message is confirmed and consumed, or nothing moves. */
    private void drain() throws Exception {
        long moved = 0;
        long movedAt = System.nanoTime();
        while (producers.stream().anyMatch(Producer::isAlive) || ledger.consumed() < ledger.due()) {
            ledger.requireNoFailure();
            long progress = ledger.due() + ledger.consumed();
            if (progress != moved) {
                moved = progress;
                movedAt = System.nanoTime();
            } else if (System.nanoTime() - movedAt > PATIENCE.toNanos()) {
                ledger.requireEachOnce();
                throw new IllegalStateException("a producer does not finish");
            }
            Thread.sleep(5);
        }
    }

    /** Sends a marker through the queue. What comes out ahead of it is a second copy, or had its ack forgotten. */
    private void sweep(Destination queue) throws JMSException {
        try (Connection connection = factory.createConnection()) {
            connection.start();
            Session session = connection.createSession(Session.AUTO_ACKNOWLEDGE);
            session.createProducer(queue).send(session.createTextMessage("the end"));
            MessageConsumer consumer = session.createConsumer(queue);
            while (true) {
                Message message = consumer.receive(PATIENCE.toMillis());
                if (message == null) {
                    throw new IllegalStateException("the marker did not come through the queue");
                }
                if (message instanceof TextMessage) {
                    return;
                }
                take(message, 0);
            }
        }
    }
}
