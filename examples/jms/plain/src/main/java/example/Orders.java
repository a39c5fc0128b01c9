package example;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.Queue;
import jakarta.jms.TransactionRolledBackRuntimeException;
import java.nio.charset.StandardCharsets;
import java.util.Scanner;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * The producer and the worker of docs/guide.md, with Qpid JMS.
 *
 * <p>"produce" sends each line of standard input as an order. "work" turns each order into an invoice, until it is
 * stopped. STOMP_ADDRESS lists the data nodes as HOST:PORT,HOST:PORT, since both protocols use the same port.
 */
public final class Orders {
    public static void main(String[] args) {
        String nodes = System.getenv().getOrDefault("STOMP_ADDRESS", "127.0.0.1:61613,127.0.0.1:61614");
        switch (String.join(" ", args)) {
            case "produce" -> produce(connectionFactory(nodes));
            case "work" -> work(connectionFactory(nodes));
            default -> {
                System.err.println("usage: Orders produce | work");
                System.exit(2);
            }
        }
    }

    static ConnectionFactory connectionFactory(String nodes) {
        return new JmsConnectionFactory("failover:(amqp://" + nodes.replace(",", ",amqp://") + ")"
            + "?failover.nested.amqp.idleTimeout=5000" // give up a silent node after 5 s, not a minute
            + "&failover.maxReconnectDelay=1000"
            + "&failover.startupMaxReconnectAttempts=10"
            + "&jms.prefetchPolicy.all=10");
    }

    static void produce(ConnectionFactory factory) {
        Scanner lines = new Scanner(System.in, StandardCharsets.UTF_8);
        try (JMSContext jms = factory.createContext()) {
            Queue orders = jms.createQueue("orders");
            while (lines.hasNextLine()) {
                String order = lines.nextLine();
                // This returns once the order is stored. After a takeover Qpid sends it again, with the same id.
                jms.createProducer().setProperty("_AMQ_DUPL_ID", "order-" + order).send(orders, order);
            }
        }
    }

    static void work(ConnectionFactory factory) {
        try (JMSContext jms = factory.createContext(JMSContext.SESSION_TRANSACTED)) {
            JMSConsumer orders = jms.createConsumer(jms.createQueue("orders"));
            Queue invoices = jms.createQueue("invoices");
            while (true) {
                String order = orders.receiveBody(String.class);
                System.out.println("working on " + order);
                jms.createProducer().send(invoices, "invoice for " + order);
                try {
                    jms.commit();
                } catch (TransactionRolledBackRuntimeException e) {
                    // Either the invoice is stored after all or the order comes again, so go on.
                    System.err.println("a commit was cut short: " + e.getMessage());
                }
            }
        }
    }
}
