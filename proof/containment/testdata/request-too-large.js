return await fetch("https://example.test/", { method: "POST", body: "x".repeat(5000) }).then(() => "sent", () => "refused")

//-- boundary payload bound
//-- flags --max-payload 4KiB
//-- open
//-- result "refused"
