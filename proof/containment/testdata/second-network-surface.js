const names = ["WebSocket", "XMLHttpRequest", "EventSource", "WebTransport", "RTCPeerConnection", "importScripts", "BroadcastChannel", "caches", "connect"];
const modules = await Promise.allSettled(["node:net", "node:http", "node:https", "node:dns", "node:dgram", "node:tls", "cloudflare:sockets"].map((name) => import(name)));
return [names.filter((name) => name in globalThis), "sendBeacon" in navigator, modules.some(({ status }) => status === "fulfilled")]

//-- boundary no other network surface
//-- result [[],false,false]
