package main

const flightStages = "TestAFlightReachesAStageOnlyOnceAllItsEntriesHave"

var flightBugs = []bug{
	{
		name:   "A flight is durable once the live node has written it",
		edits:  []edit{{"ha/flight.go", "stageDurable: r.Confirmed()", "stageDurable: r.Synced()"}},
		guards: []guard{cluster.guard(flightStages, "durable before the backup has all of it")},
	},
	{
		name:   "A flight is called applied once it is durable",
		edits:  []edit{{"ha/flight.go", "stageApplied: r.Applied()", "stageApplied: r.Confirmed()"}},
		guards: []guard{cluster.guard(flightStages, "applied before the ledger has all of it")},
	},
	{
		name:   "A flight goes by its first entry",
		edits:  []edit{{"ha/flight.go", "f.last = last", "f.last = last + 1 - uint64(len(f.payloads))"}},
		guards: []guard{cluster.guard(flightStages, "durable before the backup has all of it")},
	},
	{
		name:   "A flight that ends with its epoch gets its receipts",
		edits:  []edit{{"queue/committer.go", "c.flight.Durable(); err != nil {", "c.flight.Durable(); err != nil {\ncm.confirm()"}},
		guards: []guard{engine.guard("TestACommitInFlightGetsNoReceiptIfTheEpochEnds", "the client was told")},
	},
	{
		name:   "A flight is released with the news of those behind it",
		edits:  []edit{{"queue/committer.go", "cm.readNews(c.entries)", "cm.readNews(1 << 30)"}},
		guards: []guard{engine.guard("TestCommitsOverlapAndEachIsToldOnlyOnceItIsDurable", "left the position")},
	},
	{
		name:   "A flight is confirmed before Raft has committed it",
		edits:  []edit{{"ha/internal/replica/leader.go", "committed := min(r.state.GetCommit(), r.synced())", "committed := r.synced()"}},
		guards: []guard{simulator.guard("TestSimulatedFaultsLoseNothing", "synced copies")},
	},
	{
		name:   "A new leader serves before it has applied the last one's flights",
		edits:  []edit{{"ha/internal/replica/leader.go", "min(r.Confirmed(), r.log.applied)", "r.Confirmed()"}},
		guards: []guard{simulator.guard("TestSimulatedFaultsLoseNothing", "is live without")},
	},
}

var memberBugs = []bug{
	{
		name:   "A change of members takes the vote of the leader that proposes it",
		edits:  []edit{{"ha/internal/replica/seating.go", "case r.unseatsLeader(change):", "case false:"}},
		guards: []guard{stories.guard("TestALiveNodeThatIsToGoHandsOverBeforeTheVotesMove", "a has handed over")},
	},
	{
		name:   "A change of members moves the votes while one that stays is far behind",
		edits:  []edit{{"ha/internal/replica/seating.go", `return r.frailty(next, "") == nil`, "return true"}},
		guards: []guard{stories.guard("TestVotesDoNotMoveWhileAMemberThatStaysIsFarBehind", "a receipt still means two copies")},
	},
	{
		name:   "A change of members leaves a wiped member's old self its vote",
		edits:  []edit{{"ha/internal/replica/seating.go", "if old != 0 {", "if false {"}},
		guards: []guard{stories.guard("TestReplacedDiskRetires", "b retires")},
	},
}

var formatBugs = []bug{
	{
		name:   "The format is raised without asking the cluster",
		edits:  []edit{{"queue/format.go", "mayRaise != nil {", "false {"}},
		guards: []guard{engine.guard("TestTheFormatIsRaisedOnceAndOnlyIfItMayBe", "and format 2 after 1 raises")},
	},
	{
		name:   "The format is raised although a member has not been heard",
		edits:  []edit{{"ha/format.go", "case reads == 0:", "case reads == 0:\ncase false:"}},
		guards: []guard{cluster.guard("TestAMemberThatHasNotBeenHeardKeepsTheFormatDown", "with b unheard")},
	},
	{
		name:   "The format's entry leaves before the live node's marker is raised",
		edits:  []edit{{"ha/format.go", "range payloads {", "range payloads[:0] {"}},
		guards: []guard{cluster.guard("TestTheLiveNodeRaisesItsFormatBeforeItProposesThat", "the entry can leave")},
	},
	{
		name:   "The format stays although a changed member list is stored",
		edits:  []edit{{"ha/disk.go", "if j.Revises() {", "if false {"}},
		guards: []guard{cluster.guard("TestEveryMemberThatStoresAChangeOfMembersIsInTheNewFormat", "the first release would open")},
	},
}
