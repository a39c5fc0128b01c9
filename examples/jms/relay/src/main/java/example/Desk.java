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

    /** Each visitor gets a queue whose name starts with this, so that settings for "visitors.#" apply to them all. */
    @MessageMapping("/ask")
    @SendToUser("/queue/visitors.answers")
    String ask(String item) {
        return item + " is in stock";
    }
}
