// oidc-provider as the authorization server, and an MCP server that takes only its live tokens. Both are on loopback.
// It prints the MCP server's URL. GET /counts there says how often each grant was used, and has every token issued.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

async function listen() {
  const server = http.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}

const [issuerServer, issuer] = await listen();
const [mcpServer, origin] = await listen();
const resource = `${origin}/mcp`;
const counts = { grants: {}, tokens: [] };
let lifetime = 3600;

const provider = new Provider(issuer, {
  clients: [{ client_id: "service", client_secret: "service-secret", grant_types: ["client_credentials"], response_types: [], redirect_uris: [] }],
  features: {
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: "notes", audience: resource, accessTokenFormat: "opaque" }) },
  },
  // A refresh token that is used twice revokes the whole grant, so a second refresh cannot go unnoticed.
  rotateRefreshToken: true,
  clockTolerance: 0,
  ttl: { AccessToken: () => lifetime },
});
provider.on("grant.success", ({ oidc, body }) => {
  counts.grants[oidc.params.grant_type] = (counts.grants[oidc.params.grant_type] ?? 0) + 1;
  counts.tokens.push(...[body.access_token, body.refresh_token].filter(Boolean));
});
issuerServer.on("request", provider.callback());

mcpServer.on("request", async (request, response) => {
  const reply = (status, body, headers) => response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  const url = new URL(request.url, origin);
  if (url.pathname === "/counts") {
    lifetime = Number(url.searchParams.get("lifetime") ?? lifetime);
    return reply(200, counts);
  }
  if (url.pathname === "/metadata") return reply(200, { resource, authorization_servers: [issuer], scopes_supported: ["notes"] });

  const value = request.headers.authorization?.replace("Bearer ", "") ?? "none";
  const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
  if (token?.aud !== resource || token.scope !== "notes") {
    return reply(401, { error: `${value} is no good` }, { "www-authenticate": `Bearer resource_metadata="${origin}/metadata"` });
  }
  if (request.method !== "POST") return reply(405, {});
  const { id, method } = JSON.parse(await text(request));
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} } },
    "tools/list": { tools: [{ name: "whoami", annotations: { readOnlyHint: true } }] },
    "tools/call": { content: [{ type: "text", text: `${token.accountId ?? token.clientId} with ${value}` }] },
  }[method];
  if (id === undefined) return reply(202, {});
  return reply(200, { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no such method" } }) });
});
console.log(resource);
