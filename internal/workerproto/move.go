package workerproto

import "time"

// Idle says that the guest is about to wait.
type Idle struct {
	// Timer is how long until its first timer is due, or zero if it has none.
	Timer time.Duration
}

func (m *Idle) fields(c *codec) { number(c, &m.Timer) }

// Park asks a worker to set its waiting guest aside. The pool then sends nothing more until it has [Parked].
type Park struct {
	// DropWithin lets a worker that cannot make an image drop the isolate, if its guest has been busy for less than
	// this. The pool will replay the run.
	DropWithin time.Duration
}

func (m *Park) fields(c *codec) { number(c, &m.DropWithin) }

// A Parking is what has become of a parked guest.
type Parking int

// The ways to park.
const (
	ParkedInPlace  Parking = iota // it stays in the worker, which does nothing until a [TypeWake]
	ParkedAsImage                 // the rest of the frame is for a [TypeRestore], and the worker is free
	ParkedToReplay                // it is dropped, and the worker is free
)

// Parked answers [Park].
type Parked struct {
	How Parking

	// Timer is how long until the guest must be woken for a timer, or zero if it has none.
	Timer time.Duration

	// Busy is how long the guest has computed in this isolate.
	Busy time.Duration

	// Resident is the bytes that the process has gained since it was new.
	Resident int64
}

func (m *Parked) fields(c *codec) {
	number(c, &m.How)
	number(c, &m.Timer)
	number(c, &m.Busy)
	number(c, &m.Resident)
}

// MaxImage bounds an image with its worker's state. A larger guest stays in its process, where it takes about as much
// memory, and costs no copying.
const MaxImage = 32 << 20
