package parallel

import (
	"sync"
	"time"
)

// spinDuration is how long a waiter spins before it blocks. Waking a thread takes about as long.
const spinDuration = 100 * time.Microsecond

// SpinCond is a condition variable for predicates over atomic values, which spins before it blocks.
// The zero value is ready to use.
type SpinCond struct {
	mu   sync.Mutex
	cond sync.Cond
}

// WaitUntil returns once isReady is true. It polls for spinDuration, and then once after each Broadcast.
func (s *SpinCond) WaitUntil(isReady func() bool) {
	if isReady() {
		return
	}
	for start := time.Now(); time.Since(start) < spinDuration; {
		if isReady() {
			return
		}
	}
	s.mu.Lock()
	if s.cond.L == nil {
		s.cond.L = &s.mu
	}
	for !isReady() {
		s.cond.Wait()
	}
	s.mu.Unlock()
}

// Broadcast wakes all waiters. Call it after each change that may make a waiter's predicate true.
func (s *SpinCond) Broadcast() {
	s.mu.Lock()
	s.cond.Broadcast()
	s.mu.Unlock()
}
