package chaos

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/payonce/payonce/lab/internal/stack"
	"github.com/payonce/payonce/lab/internal/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// watchedMock calls before whenever it is about to be given its faults.
type watchedMock struct {
	mock
	before func()
}

func (m watchedMock) setFaults(ctx context.Context, faults *mockFaults) error {
	m.before()
	return m.mock.setFaults(ctx, faults)
}

func TestARestartedMockCannotBeReachedUntilItHasItsLifetimes(t *testing.T) {
	s := &scene{Stack: stacktest.Start(t, stack.Config{Links: true}), targets: map[string]*sync.Mutex{}}
	g := s.Gateways[0]
	var reached []bool
	try := func() {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", g.Link.Addr)
		if reached = append(reached, err == nil); err == nil {
			stacktest.Check(t, conn.Close())
		}
	}
	s.gateways = []*gateway{{Gateway: g, provider: watchedMock{mock{g}, try}}}

	stacktest.Check(t, g.Kill())
	stacktest.Check(t, s.restart(g.Service)(t.Context()))
	try()
	stacktest.Equal(t, "reached before its faults, and after", reached, []bool{false, true})
}
