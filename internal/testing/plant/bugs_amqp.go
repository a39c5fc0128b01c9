package main

const (
	settling    = "internal/amqp/settle.go"
	transacting = "internal/amqp/transaction.go"
)

var amqpBugs = []bug{
	{
		name:   "AMQP: an outcome is settled before its sync",
		edits:  []edit{{settling, "id, kind := d.id, theirs.State.Kind", "id, kind := d.id, theirs.State.Kind\nk.saySettled(id, kind)"}},
		guards: []guard{amqp.guard("TestNothingIsConfirmedBeforeItsSync", "got disposition")},
	},
	{
		name:   "AMQP: a release counts as a delivery",
		edits:  []edit{{settling, "op.Uncounted = asked == released", ""}},
		guards: []guard{amqp.guard("TestEachOutcome", `want "released"`)},
	},
	{
		name:   "AMQP: an ack in a transaction takes effect at once",
		edits:  []edit{{settling, "op.Tx = reserved.Tx", ""}},
		guards: []guard{amqp.guard("TestARollbackUndoesItsAck", `is "next", want "input"`)},
	},
	{
		name:   "AMQP: a commit goes ahead although a part has failed",
		edits:  []edit{{transacting, "cmp.Or(tx.failure, tx.checkWhole())", "tx.checkWhole()"}},
		guards: []guard{amqp.guard("TestAnyPartThatFailsFailsTheCommit", "got the error <nil>")},
	},
	{
		name:   "AMQP: two transactions commit one input",
		edits:  []edit{{settling, "string(theirs.State.TxnID) != string(d.tx.id)", "false"}},
		guards: []guard{amqp.guard("TestTwoTransactionsCannotBothCommitOneInput", "got the error <nil>")},
	},
	{
		name:   "AMQP: a commit overlooks a stale ack among others",
		edits:  []edit{{settling, "s.settleForgotten(theirs, next, d.id-1)", "_ = d"}},
		guards: []guard{amqp.guard("TestOneStaleAckInARangeFailsTheCommit", "got the error <nil>")},
	},
	{
		name:   "AMQP: a commit overlooks the work of a session that has ended",
		edits:  []edit{{"internal/amqp/reader.go", "s.failTransactionOf(kind, f.Body)", ""}},
		guards: []guard{amqp.guard("TestWorkOnASessionThatTheBrokerHasEndedFailsTheCommit", "got the error <nil>")},
	},
	{
		name:   "AMQP: a commit that fails settles its inputs",
		edits:  []edit{{transacting, "tx.conclude(false)", "tx.conclude(true)"}},
		guards: []guard{amqp.guard("TestACommitThatFailsSettlesNothing", "although its commit fails")},
	},
	{
		name:   "AMQP: a commit that the engine refuses settles its inputs",
		edits:  []edit{{transacting, "tx.conclude(failure == nil)", "tx.conclude(true)"}},
		guards: []guard{amqp.guard("TestACommitThatFindsNoRoomSettlesNothing", "although its commit fails")},
	},
}
