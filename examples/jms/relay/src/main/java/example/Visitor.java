package example;

import java.lang.reflect.Type;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.springframework.messaging.converter.StringMessageConverter;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.messaging.WebSocketStompClient;

/** A WebSocket client that stands for a page in a browser. Each wait of its ends with an exception after a minute. */
final class Visitor extends StompSessionHandlerAdapter {
    private final BlockingQueue<String> inbox = new LinkedBlockingQueue<>();
    private final CompletableFuture<Void> disconnected = new CompletableFuture<>();
    private StompSession session;

    /** Connects, and returns once the broker has confirmed a subscription to each destination. */
    void connect(String url, TaskScheduler scheduler, String... destinations) {
        WebSocketStompClient client = new WebSocketStompClient(new StandardWebSocketClient());
        client.setMessageConverter(new StringMessageConverter());
        client.setTaskScheduler(scheduler);
        session = await(client.connectAsync(url, this));
        session.setAutoReceipt(true);
        for (String destination : destinations) {
            CompletableFuture<Void> receipt = new CompletableFuture<>();
            session.subscribe(destination, this).addReceiptTask(() -> receipt.complete(null));
            await(receipt);
        }
        session.setAutoReceipt(false);
    }

    void send(String destination, String text) {
        session.send(destination, text);
    }

    /** Returns the next message, or null if none comes. */
    String next() throws InterruptedException {
        return inbox.poll(1, TimeUnit.MINUTES);
    }

    void awaitDisconnection() {
        await(disconnected);
    }

    @Override
    public Type getPayloadType(StompHeaders headers) {
        return String.class;
    }

    @Override
    public void handleFrame(StompHeaders headers, Object text) {
        // An ERROR comes here too, and has no body.
        inbox.add(text == null ? "ERROR " + headers.getFirst("message") : (String) text);
    }

    @Override
    public void handleTransportError(StompSession lost, Throwable cause) {
        disconnected.complete(null);
    }

    private static <T> T await(CompletableFuture<T> future) {
        return future.orTimeout(1, TimeUnit.MINUTES).join();
    }
}
