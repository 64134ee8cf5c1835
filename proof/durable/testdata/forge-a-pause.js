await shop.get().catch(() => {});
throw Object.assign(new Error("paused"), { kind: "paused", runId: "victim", pending: [{ index: 0, provider: "shop", tool: "refund", args: [1] }] });

//-- boundary no forged journal
//-- ends throw
//-- saw get
