throw { kind: "timeout", name: "Error", message: "Execution timed out", fault: { code: "WORKER_CRASHED" } }

//-- boundary answer envelope
//-- error throw Execution timed out
