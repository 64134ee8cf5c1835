package engine

import "errors"

// A Mover is an [Engine] whose waiting isolates can leave their process, and go on in another.
//
// An image is the difference between an isolate and the base that it started from. It fits only a process of the same
// executable that has the same [Config.Arena] and the same base. It holds addresses of code, so whoever forges one
// controls the process that restores it: the checks here are against accidents.
type Mover interface {
	// CannotMove returns why this process can neither save nor restore, or nil if it can.
	CannotMove() error

	// Base returns the [Config.Base] for other processes, or nil if this one cannot move. It has nothing of any run.
	Base() []byte

	// Size returns the bytes that the present isolate holds beyond the base, which is about what its image takes.
	Size() int64

	// Save returns an image of the present isolate, which stays usable. It must be called between the isolate's own
	// methods, none of which has returned an error. The next Save may overwrite the image, so the caller should clear it.
	Save() ([]byte, error)

	// Restore is [Engine.NewIsolate] for a saved isolate. It returns [ErrMemory] if the image does not fit in memory,
	// and [ErrImage] if it is damaged or from another base. After an error the engine has no isolate, and can make one.
	Restore(image []byte, memory int64, host Host) (Isolate, error)
}

// ErrImage says that an image cannot be restored.
var ErrImage = errors.New("the image of the run is unusable")
