// Package pool is the local [codemode.Executor]. It runs each program in a fresh isolate, in a child process that it
// starts, watches and replaces. Tools run in the caller's process, and so do the clocks.
//
// Importing it is all the set-up that a program or a test needs.
package pool

// Three things have lives of their own here:
//
//   - A run is one call of Execute or Invoke: its clocks, its calls and its result. state.go has its states.
//   - A guest is one isolate, wherever that is: in a worker, or parked while it waits. It outlives its first run if it
//     is retained, or is a session's.
//   - A worker is one child process. It has one guest at a time.
//
// Locks are taken in this order, and never the other way round:
//
//  1. frameReader.mu, by whoever reads a worker's frames
//  2. worker.writeMu, by whoever writes to it
//  3. keptGuests.mu
//  4. guest.mu, which is also the lock of that guest's runs
//  5. workerSet.mu, or the lock of the capacity.Queue, but not both
//  6. worker.mu, the lock of the capacity.Budget, or one of a dispatch.Pipeline's
//
// Only the first two are ever held across a read or a write of a pipe, and none across a tool. So nothing that a worker
// or a tool does can keep a deadline from landing.
