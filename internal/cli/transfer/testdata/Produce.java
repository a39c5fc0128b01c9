import java.nio.charset.StandardCharsets;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.StreamMessage;

/**
 * Sends JMS messages. The arguments are HOST:PORT and then queues, each named CLIENT.KIND, such as
 * openwire.map. A queue gets the text "before", a message of that kind, and the text "after".
 */
public class Produce {
    public static void main(String[] args) throws JMSException {
        for (int i = 1; i < args.length; i++) {
            String[] clientAndKind = args[i].split("\\.");
            try (Connection connection = factory(clientAndKind[0], args[0]).createConnection()) {
                Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
                MessageProducer producer = session.createProducer(session.createQueue(args[i]));
                producer.send(session.createTextMessage("before"));
                producer.send(message(session, clientAndKind[1]));
                producer.send(session.createTextMessage("after"));
            }
        }
    }

    static ConnectionFactory factory(String client, String address) {
        return switch (client) {
            case "openwire" -> new org.apache.activemq.ActiveMQConnectionFactory("tcp://" + address);
            case "core" -> new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory("tcp://" + address);
            case "amqp" -> new org.apache.qpid.jms.JmsConnectionFactory("amqp://" + address);
            default -> throw new IllegalArgumentException(client);
        };
    }

    static Message message(Session session, String kind) throws JMSException {
        switch (kind) {
            case "text":
                return session.createTextMessage("12 \u20ac");
            case "large":
                return session.createTextMessage("x".repeat(300_000));
            case "bytes":
                BytesMessage bytes = session.createBytesMessage();
                bytes.writeBytes("\0a\0".getBytes(StandardCharsets.UTF_8));
                return bytes;
            case "map":
                MapMessage map = session.createMapMessage();
                map.setInt("amount", 12);
                return map;
            case "widemap":
                MapMessage wide = session.createMapMessage();
                for (int i = 0; i < 20; i++) {
                    wide.setInt("amount" + i, i);
                }
                return wide;
            case "object":
                return session.createObjectMessage("twelve");
            case "stream":
                StreamMessage stream = session.createStreamMessage();
                stream.writeInt(12);
                return stream;
            default:
                throw new IllegalArgumentException(kind);
        }
    }
}
