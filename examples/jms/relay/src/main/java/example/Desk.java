package example;

import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.messaging.simp.annotation.SendToUser;
import org.springframework.stereotype.Controller;

/** Answers what clients send to /app. Each answer goes through stompd. */
@Controller
class Desk {
    @MessageMapping("/announce")
    @SendTo("/topic/news")
    String announce(String text) {
        return "news: " + text;
    }

    @MessageMapping("/ask")
    @SendToUser("/queue/answers")
    String ask(String item) {
        return item + " is in stock";
    }
}
