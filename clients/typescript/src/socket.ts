// The transport to a daemon that is already running.

import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { Fault, messageOf, unavailable } from "./fault.js";
import type { Receiver, Transport } from "./transport.js";
import type { ExecutorOptions } from "./types.js";

const GOING_AWAY = 1001;
const CLOSE_WAIT_MS = 1000;

/** After this much silence the kernel starts to check that the daemon's machine is still there. */
const KEEP_ALIVE_MS = 15_000;

/** The daemon caps its messages at its operator's number. This is only what a string can hold. */
const LARGEST_MESSAGE = 500 << 20;

export function openSocket(url: URL, options: Pick<ExecutorOptions, "token" | "tls">, receiver: Receiver): Transport {
  const daemon = `the daemon at ${url.host}`; // the rest of a URL may be secret
  const unsent: string[] = [];
  let webSocket: WebSocket | undefined;
  let socket: Socket | undefined;
  let open = false;
  let closed = false;
  let held = true;
  const applyHold = () => void socket?.[held ? "ref" : "unref"]();

  async function connect(): Promise<void> {
    const [{ WebSocket }, token] = await Promise.all([import("ws"), typeof options.token === "function" ? options.token() : options.token]);
    if (closed) return;
    const headers = token === undefined ? {} : { authorization: `Bearer ${token.trim()}` };
    const opened = new WebSocket(url, { ...options.tls, headers, maxPayload: LARGEST_MESSAGE, perMessageDeflate: false });
    webSocket = opened;
    let cause: Fault | undefined;
    opened.on("upgrade", (response) => {
      socket = response.socket.setKeepAlive(true, KEEP_ALIVE_MS);
      applyHold();
    });
    opened.on("open", () => {
      open = true;
      for (const message of unsent.splice(0)) opened.send(message);
    });
    opened.on("message", (data) => receiver.message(String(data)));
    opened.on("unexpected-response", async (_request, response) => {
      cause = await refusalOf(response, daemon);
      receiver.lost(cause, response.statusCode === 503);
      opened.terminate();
    });
    opened.on("error", (error: NodeJS.ErrnoException) => {
      cause ??= unavailable(`${open ? "Lost" : "Cannot reach"} ${daemon}: ${error.message || error.code}`);
    });
    opened.on("close", (status, reason) => {
      receiver.lost(cause ?? unavailable(`Lost ${daemon}: the connection closed with status ${status} ${reason}`.trim()), status === GOING_AWAY);
    });
  }
  connect().catch((error) => receiver.lost(unavailable(`Cannot reach ${daemon}: ${messageOf(error)}`), false));

  return {
    send: (message) => void (open ? webSocket?.send(message) : unsent.push(message)),
    hold(value) {
      held = value;
      applyHold();
    },
    async close() {
      closed = true;
      const closing = webSocket;
      if (closing === undefined || closing.readyState === closing.CLOSED) return;
      const timer = setTimeout(() => closing.terminate(), CLOSE_WAIT_MS);
      await new Promise((resolve) => closing.once("close", resolve).close(1000));
      clearTimeout(timer);
    },
  };
}

/** Reads why an upgrade was refused: by the daemon, with a fault, or by a proxy, with anything. */
async function refusalOf(response: IncomingMessage, daemon: string): Promise<Fault> {
  const status = response.statusCode ?? 0;
  let fault: Partial<Fault> | undefined;
  try {
    let body = "";
    for await (const chunk of response.setEncoding("utf8")) {
      body += chunk;
      if (body.length > 4096) break;
    }
    fault = JSON.parse(body).fault;
  } catch {
    // The status alone will do.
  }
  const code = fault?.code ?? { 401: "UNAUTHORIZED", 403: "FORBIDDEN" }[status] ?? "UNAVAILABLE";
  const message = `Refused by ${daemon} with status ${status}${fault?.message ? `: ${fault.message}` : ""}`;
  return new Fault(code, message, { retryable: fault?.retryable ?? (status === 429 || status >= 500) });
}
