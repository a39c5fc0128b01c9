// Package wire is the AMQP 1.0 codec, for servers and clients alike. It knows nothing of brokers,
// and keeps no state of connections, sessions or links. It has three layers:
//
//	values    Value, Cursor, Map and the Append functions
//	frames    Reader, AppendFrame, and a struct for each performative and what it holds
//	messages  Message, Header and Properties
//
// To read, take a Frame from a Reader, ask Peek what its body is, and call Decode on a struct of
// that type. Decode sets every field. To write, fill in a struct and pass it to AppendFrame.
//
// Decoding is in place: a []byte, Value or Map in a decoded struct shares memory with the input,
// while a string is a copy. The cost of decoding follows from the length of the input, never from
// a size or a count that the input claims. Every error of decoding is an *Error, which names the
// field and the cause and can be sent to the peer as it is.
package wire
