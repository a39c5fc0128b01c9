package example;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.springframework.boot.CommandLineRunner;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.messaging.simp.SimpMessagingTemplate;
import org.springframework.messaging.simp.broker.BrokerAvailabilityEvent;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.stereotype.Component;

/** Visits the application as two browsers would, before and after the live broker dies, and checks what they get. */
@Component
class Tour implements CommandLineRunner {
    private final Environment environment;
    private final SimpMessagingTemplate template;
    private final TaskScheduler scheduler;

    /** Gains a permit each time that the relay's own connection, which the application sends on, is made. */
    private final Semaphore relayConnected = new Semaphore(0);

    Tour(Environment environment, SimpMessagingTemplate template, TaskScheduler scheduler) {
        this.environment = environment;
        this.template = template;
        this.scheduler = scheduler;
    }

    @EventListener
    void onAvailability(BrokerAvailabilityEvent event) {
        if (event.isBrokerAvailable()) {
            relayConnected.release();
        }
    }

    @Override
    public void run(String... args) throws Exception {
        check(relayConnected.tryAcquire(1, TimeUnit.MINUTES), "the relay connects to the broker");
        Visitor ann = visit();
        Visitor bob = visit();

        ann.send("/app/ask", "tea");
        check("tea is in stock".equals(ann.next()), "an answer from @SendToUser reaches the visitor who asked");
        ann.send("/app/announce", "we are open");
        check("news: we are open".equals(ann.next()), "a message from @SendTo reaches that visitor");
        check("news: we are open".equals(bob.next()), "it reaches the other too, who did not get the answer");

        System.out.println("Now kill -9 the live broker, start it again once any other is live, and press Enter.");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        ann.awaitDisconnection();
        System.out.println("ok: Spring disconnects the visitors, so a page must connect and subscribe again");
        check(relayConnected.tryAcquire(1, TimeUnit.MINUTES), "the relay connects again by itself");

        Visitor annAgain = visit();
        template.convertAndSend("/topic/news", "still open");
        check("still open".equals(annAgain.next()), "after the kill, the application's own message reaches a visitor");
    }

    /** Tries twice, since the relay may give the first attempt to a node that is down. */
    private Visitor visit() {
        try {
            return connect();
        } catch (CompletionException e) {
            return connect();
        }
    }

    private Visitor connect() {
        String url = "ws://127.0.0.1:" + environment.getProperty("local.server.port") + "/stomp";
        Visitor visitor = new Visitor();
        visitor.connect(url, scheduler, "/topic/news", "/user/queue/visitors.answers");
        return visitor;
    }

    private static void check(boolean holds, String claim) {
        if (!holds) {
            System.out.println("FAILED: expected: " + claim);
            System.exit(1);
        }
        System.out.println("ok: " + claim);
    }
}
