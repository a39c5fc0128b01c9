package main

import "slices"

var (
	amqp      = suite{dir: "internal/amqp"}
	engine    = suite{dir: "queue"}
	cluster   = suite{dir: "ha"}
	stories   = suite{dir: "ha/internal/replica", tags: "slow"}
	simulator = suite{dir: "ha/internal/replica"}
	journal   = suite{dir: "internal/journal"}
	realDisks = suite{dir: "internal/testing/overload", tags: "overload"}
)

// skipSync makes a member's disk leave out the sync of a job, j, for which a condition holds. The
// condition may use was, which is the hard state on disk.
func skipSync(condition string) []edit {
	const start = "func (d *disk) do(j job, sync bool) error {"
	return []edit{{"ha/disk.go", start, start + `
		if _, stored, _ := readMember(d.store); sync {
			was := stored.Hard
			_ = was
			sync = !(` + condition + `)
		}`}}
}

var bugs = slices.Concat(syncBugs, flightBugs, memberBugs, formatBugs, amqpBugs)

var syncBugs = []bug{
	{
		name: "A backup reports an append before writing it",
		edits: []edit{
			{"ha/disk.go", "type job struct {", "type job struct {\nonBackup bool"},
			{"ha/loop.go", "job{Job: j}", "job{Job: j, onBackup: !h.replica.Leads()}"},
			{"ha/disk.go", "for i, j := range group {", `
				early := len(group) > 0 && group[len(group)-1].onBackup && len(group[len(group)-1].Append) > 0
				if early {
					done(group)
				}
				for i, j := range group {`},
			{"ha/disk.go", "if len(group) > 0 {", "if len(group) > 0 && !early {"},
		},
		guards: []guard{
			cluster.guard("TestAReceiptOutlivesAPowerCutAndTheLiveNode", "a confirmed message is lost"),
			cluster.guard("TestEachKindOfJobOutlivesAPowerCutOnceItIsReported", `"append"`),
		},
	},
	{
		name:   "A vote is not synced, unless the term changes with it",
		edits:  skipSync("j.Hard != nil && len(j.Append) == 0 && j.Hard.Term == was.Term"),
		guards: []guard{cluster.guard("TestNobodyVotesTwiceAcrossAPowerCut", "voted twice")},
	},
	{
		name:   "A term is not synced, unless the vote changes with it",
		edits:  skipSync("j.Hard != nil && len(j.Append) == 0 && j.Hard.Vote == was.Vote"),
		guards: []guard{cluster.guard("TestNobodyVotesTwiceAcrossAPowerCut", "voted twice")},
	},
	{
		name:  "Neither a vote nor a term is synced",
		edits: skipSync("j.Hard != nil && len(j.Append) == 0"),
		guards: []guard{
			cluster.guard("TestAReplacedLiveNodeConfirmsNothingAfterAPowerCutOnTheWitness", "two nodes lead"),
			cluster.guard("TestEachKindOfJobOutlivesAPowerCutOnceItIsReported", `"vote"`),
		},
	},
	{
		name:   "A vote is never stored",
		edits:  []edit{{"ha/storage.go", "binary.Append(nil, binary.BigEndian, h)", "binary.Append(nil, binary.BigEndian, [3]uint64{h.Term, 0, h.Commit})"}},
		guards: []guard{cluster.guard("TestNobodyVotesTwiceAcrossAPowerCut", "voted twice")},
	},
	{
		name:  "A change of membership is not synced",
		edits: skipSync("j.Members != nil"),
		guards: []guard{
			cluster.guard("TestFailoverReadyOutlivesAPowerCut", "b cannot take over"),
			cluster.guard("TestEachKindOfJobOutlivesAPowerCutOnceItIsReported", `"membership"`),
		},
	},
	{
		name:   "The witness never syncs",
		edits:  skipSync("d.who.Name == d.who.Witness"),
		guards: []guard{cluster.guard("TestASoloReceiptBarsTheBackupAfterAPowerCut", "a confirmed message is lost")},
	},
	{
		name:   "The founding of a cluster is not synced",
		edits:  []edit{{"internal/journal/member.go", "return s.Write(nil, true)", "return nil"}},
		guards: []guard{cluster.guard("TestEachKindOfJobOutlivesAPowerCutOnceItIsReported", `"reset"`)},
	},
	{
		name:  "A log that is written with O_DIRECT gets no fdatasync",
		edits: []edit{{"internal/journal/logfile.go", "return sync()", "if f.direct {\nreturn nil\n}\nreturn sync()"}},
		guards: []guard{
			journal.guard("TestAnEntryWrittenDirectlyOutlivesAPowerCut", "a confirmed entry is lost"),
			realDisks.guard("TestAPowerCutOnARealDiskLosesNoReceipt", "a confirmed message is lost"),
		},
	},
	{
		name: "The leader counts its own sync as its peers'",
		edits: []edit{{"ha/internal/replica/disk.go", "_ = r.raft.Step(m)", `
			for _, p := range r.peers {
				if r.Epoch() != 0 && m.GetType() == pb.MsgAppResp {
					_ = r.raft.Step(&pb.Message{Type: m.Type, From: new(p.ID), To: m.To, Term: m.Term, Index: m.Index})
				}
			}
			_ = r.raft.Step(m)`}},
		guards: []guard{
			cluster.guard("TestAReceiptOutlivesAPowerCutAndTheLiveNode", "a confirmed message is lost"),
			simulator.guard("TestSimulatedFaultsLoseNothing", "synced copies"),
		},
	},
	{
		name:   "The witness runs ahead of the backup",
		edits:  []edit{{"ha/internal/replica/witness.go", "return min(r.synced(), r.state.GetCommit())", "return r.synced()"}},
		guards: []guard{simulator.guard("TestSimulatedFaultsLoseNothing", "could not take over")},
	},
	{
		name:   "The witness runs ahead of the leader's disk",
		edits:  []edit{{"ha/internal/replica/witness.go", "if r.lead.solo {\n\t\treturn r.synced()", "if r.lead.solo {\n\t\treturn r.lead.last"}},
		guards: []guard{simulator.guard("TestSimulatedFaultsLoseNothing", "is ahead of every data node")},
	},
	{
		name:   "A remote member is sent entries that are not committed",
		edits:  []edit{{"ha/internal/replica/remote.go", "min(commit, r.endOfAppend(p))", "r.endOfAppend(p)"}},
		guards: []guard{simulator.guard("TestSimulatedFaultsLoseNothing", "is remote, but stored")},
	},
}
