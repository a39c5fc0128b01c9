# Plays the story of libraries_test.go with the stomp gem. Arguments: host, port, version or "default".
require "stomp"

host, port, version = ARGV
WORK = "/queue/work"

client = Stomp::Client.new(
  hosts: [{ host: host, port: port.to_i }],
  connect_headers: version == "1.2" ? { "accept-version" => "1.2", "host" => host } : {},
  reliable: false
)
puts "version #{client.protocol}"

inbox, receipts = Queue.new, Queue.new
note = { "note" => "at 12:30" }

client.publish(WORK, "one", note)
client.publish(WORK, "two", note)
client.begin("a")
client.publish(WORK, "never", note.merge(transaction: "a"))
client.abort("a")
client.begin("b")
client.publish(WORK, "three", note.merge(transaction: "b"))
client.commit("b")
client.publish(WORK, "four ✓", note) { |receipt| receipts << receipt }
receipts.pop

client.subscribe(WORK, ack: "client-individual") { |message| inbox << message }
messages = Array.new(4) { inbox.pop }
messages.each { |message| puts "#{message.body} #{message.headers["note"]}" }

client.begin("c")
client.ack(messages[1], transaction: "c")
client.abort("c")
client.begin("d")
client.ack(messages[2], transaction: "d")
client.commit("d")
client.ack(messages[0]) { |receipt| receipts << receipt }
receipts.pop
client.close
