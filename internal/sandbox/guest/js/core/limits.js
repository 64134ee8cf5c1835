// The run's limits and options, as far as the guest keeps to them itself. The pool checks each again.

module.exports = {
  payload: 0,
  nesting: 0,
  calls: 0,
  callsInFlight: 0,
  drainMs: 0,
  retain: false,
  rich: false,
  lines: false, sessionRun: 0,

  /** @type {number | undefined} the bytes of console output that are left, or -1 once it has been cut; undefined until asked */
  logRoom: undefined,
};
