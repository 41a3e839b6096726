package servertest

import (
	"fmt"
	"strconv"
	"testing"
)

// MasterSet is the name under which a sentinel knows its primary.
const MasterSet = "test"

// StartReplica runs a server that has caught up with primary.
func StartReplica(t testing.TB, primary *Server) *Server {
	t.Helper()
	replica := Start(t, fmt.Sprintf("replicaof %s %s", Host, primary.Port))
	replica.UntilSays("master_link_status:up", "INFO", "replication")
	return replica
}

// StartSentinel runs a sentinel for primary. It fails over when told to, and never because a busy machine was slow.
func StartSentinel(t testing.TB, primary *Server) *Server {
	t.Helper()
	return start(t, []string{fmt.Sprintf("sentinel monitor %s %s %s 1", MasterSet, Host, primary.Port)}, "--sentinel")
}

// StartCluster runs three primaries that share the slots evenly, in order.
func StartCluster(t testing.TB) []*Server {
	t.Helper()
	const size, slots = 3, 16384
	var nodes []*Server
	for i := range size {
		bus := freePort(t)
		node := Start(t, "cluster-enabled yes", "cluster-port "+bus)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/size), strconv.Itoa((i+1)*slots/size-1))
		for _, earlier := range nodes {
			earlier.Do("CLUSTER", "MEET", Host, node.Port, bus)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.UntilSays("cluster_state:ok", "CLUSTER", "INFO")
	}
	return nodes
}
