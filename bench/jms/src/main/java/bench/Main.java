package bench;

import jakarta.jms.ConnectionFactory;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Locale;

/**
 * The workloads of "stompd bench", for any JMS provider. Its arguments are the class of a connection factory, and a URL
 * for that. For each line "WORKLOAD SECONDS" that it reads, it makes a run and prints a line of JSON, so one JVM can
 * serve many runs and get warm. It exits with status 1 at the first run that fails.
 */
public final class Main {
    private Main() {
    }

    public static void main(String[] args) throws Exception {
        if (args.length != 2) {
            System.err.println("usage: bench.Main FACTORY-CLASS URL, with lines such as \"stream 3\" as its input");
            System.exit(2);
        }
        // A provider's threads would keep the JVM alive.
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.err.println("failed: " + failure);
            System.exit(1);
        });
        ConnectionFactory factory = Class.forName(args[0])
                .asSubclass(ConnectionFactory.class)
                .getConstructor(String.class)
                .newInstance(args[1]);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            if (words.length != 2) {
                throw new IllegalArgumentException("a line must be a workload and its seconds, not: " + line);
            }
            Workload workload = Workload.valueOf(words[0].toUpperCase(Locale.ROOT));
            Duration duration = Duration.ofSeconds(Integer.parseInt(words[1]));
            System.out.println(new Run(factory, workload).perform(duration));
        }
        System.exit(0);
    }
}
