// The run's limits, as far as the guest keeps to them itself. The pool checks each again.

module.exports = { payload: 0, nesting: 0, calls: 0, callsInFlight: 0, drainMs: 0 };
