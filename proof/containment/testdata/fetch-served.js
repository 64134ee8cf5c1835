const refused = await Promise.allSettled([fetch("file:///etc/passwd"), fetch("ftp://example.test/"), fetch("https://example.test/", { headers: { a: "b\r\nc: d" } }), fetch("https://example.test/", { method: "CONNECT" })]);
return [refused.map(({ status }) => status), await (await fetch("https://example.test/a")).json()]

//-- boundary outbound modes
//-- open
//-- result [["rejected","rejected","rejected","rejected"],{}]
//-- saw GET:https://example.test/a
