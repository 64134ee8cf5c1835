package sqlstore

import (
	"slices"
	"sync"
)

// A group is filled up to these bounds, so that one transaction does not keep other processes out for long.
const (
	maxGroupPuts  = 256
	maxGroupBytes = 8 << 20
)

// A group lets the puts that arrive during one commit share the next, and its sync. The first in line commits for all.
type group struct {
	mu      sync.Mutex
	waiting []*put // those being committed, then the rest
}

// join returns once p has been given to commit, by this caller or another.
func (g *group) join(p *put, commit func([]*put)) {
	p.leads = make(chan bool, 1)
	g.mu.Lock()
	g.waiting = append(g.waiting, p)
	if len(g.waiting) == 1 {
		p.leads <- true
	}
	g.mu.Unlock()
	if !<-p.leads {
		return
	}

	puts := g.take()
	commit(puts)

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, other := range puts[1:] {
		other.leads <- false
	}
	g.waiting = slices.Delete(g.waiting, 0, len(puts))
	if len(g.waiting) > 0 {
		g.waiting[0].leads <- true
	}
}

// take returns the puts of the next commit.
func (g *group) take() []*put {
	g.mu.Lock()
	defer g.mu.Unlock()
	count, size := 1, g.waiting[0].size()
	for count < min(len(g.waiting), maxGroupPuts) {
		size += g.waiting[count].size()
		if size > maxGroupBytes {
			break
		}
		count++
	}
	return slices.Clone(g.waiting[:count])
}
