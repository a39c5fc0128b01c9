package bench;

import jakarta.jms.BytesMessage;
import jakarta.jms.CompletionListener;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.concurrent.Semaphore;

/** Sends on a thread of its own until it is told to finish. The thread ends when all that it sent is confirmed. */
final class Producer extends Thread implements CompletionListener {
    private static final int MESSAGES_IN_TRANSACTION = 10;

    private final Workload workload;
    private final Ledger ledger;
    private final Session session;
    private final MessageProducer producer;
    private final Semaphore window;
    private volatile boolean finishing;

    Producer(Connection connection, Destination destination, Workload workload, Ledger ledger) throws JMSException {
        this.workload = workload;
        this.ledger = ledger;
        window = new Semaphore(workload.unconfirmed);
        session = connection.createSession(workload == Workload.TX, Session.AUTO_ACKNOWLEDGE);
        producer = session.createProducer(destination);
        producer.setDeliveryMode(DeliveryMode.PERSISTENT);
        // Artemis's manual advises both, and every provider gets the same.
        producer.setDisableMessageID(true);
        producer.setDisableMessageTimestamp(true);
    }

    void finish() {
        finishing = true;
    }

    @Override
    public void run() {
        try {
            while (!finishing) {
                request();
            }
            window.acquire(workload.unconfirmed);
        } catch (JMSException | InterruptedException | RuntimeException e) {
            ledger.fail(e);
        }
    }

    private void request() throws JMSException, InterruptedException {
        if (workload == Workload.TX) {
            for (int i = 0; i < MESSAGES_IN_TRANSACTION; i++) {
                producer.send(nextMessage());
            }
            session.commit();
            ledger.confirm(MESSAGES_IN_TRANSACTION);
        } else if (workload.unconfirmed == 1) {
            producer.send(nextMessage());
            ledger.confirm(1);
        } else {
            window.acquire();
            producer.send(nextMessage(), this);
        }
    }

    private Message nextMessage() throws JMSException {
        int number = ledger.issue();
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(ledger.body(number));
        if (workload == Workload.SMALL) {
            // Each run has a new queue, so the ids of two runs never meet.
            message.setStringProperty("_AMQ_DUPL_ID", "bench-message-" + number);
        }
        return message;
    }

    @Override
    public void onCompletion(Message message) {
        ledger.confirm(1);
        window.release();
    }

    @Override
    public void onException(Message message, Exception cause) {
        ledger.fail(cause);
        window.release();
    }
}
