package example;

import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.messaging.simp.stomp.StompReactorNettyCodec;
import org.springframework.messaging.tcp.reactor.ReactorNettyTcpClient;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import reactor.netty.tcp.TcpClient;

/**
 * A Spring application that passes its WebSocket clients' subscriptions and messages on to stompd. It uses no JMS.
 *
 * <p>{@link Desk} is its controller, and {@link Tour} tries it out.
 */
@SpringBootApplication
@EnableWebSocketMessageBroker
public class Relay implements WebSocketMessageBrokerConfigurer {
    private final List<String> nodes;
    private final AtomicInteger attempts = new AtomicInteger();

    Relay(@Value("${stomp-address}") List<String> nodes) {
        this.nodes = nodes;
    }

    public static void main(String[] args) {
        SpringApplication.run(Relay.class, args).close();
    }

    @Override
    public void registerStompEndpoints(StompEndpointRegistry registry) {
        registry.addEndpoint("/stomp");
    }

    @Override
    public void configureMessageBroker(MessageBrokerRegistry registry) {
        registry.setApplicationDestinationPrefixes("/app");
        TcpClient tcp = TcpClient.newConnection().remoteAddress(this::nextNode);
        registry.enableStompBrokerRelay("/topic", "/queue")
            .setTcpClient(new ReactorNettyTcpClient<>(tcp, new StompReactorNettyCodec()));
    }

    /** Gives each new connection the next data node. A backup passes it on to the live node. */
    private InetSocketAddress nextNode() {
        URI node = URI.create("tcp://" + nodes.get(Math.floorMod(attempts.getAndIncrement(), nodes.size())));
        return InetSocketAddress.createUnresolved(node.getHost(), node.getPort());
    }
}
