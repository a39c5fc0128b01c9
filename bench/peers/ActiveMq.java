import java.io.File;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

/** A scratch ActiveMQ Classic for compare.sh. Its arguments are a directory, and the addresses for STOMP and AMQP. */
public final class ActiveMq {
    private ActiveMq() {
    }

    public static void main(String[] args) throws Exception {
        KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
        store.setDirectory(new File(args[0], "kahadb"));
        store.setJournalDiskSyncStrategy("always"); // the default
        // By default a message that is consumed at once is confirmed without ever being written.
        store.setConcurrentStoreAndDispatchQueues(false);
        store.setPreallocationStrategy("zeros");

        BrokerService broker = new BrokerService();
        broker.setDataDirectory(args[0]);
        broker.setPersistenceAdapter(store);
        broker.setUseJmx(false);
        broker.setAdvisorySupport(false);
        // They open in this order, so a broker that answers over STOMP is ready.
        broker.addConnector("amqp://" + args[2] + "?transport.tcpNoDelay=true");
        broker.addConnector("stomp://" + args[1] + "?transport.tcpNoDelay=true");
        broker.start();
        broker.waitUntilStopped();
    }
}
