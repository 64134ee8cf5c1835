// codemode as a peer: `codemode serve --stdio`, with a client that is only as much as the measurement needs.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const command = process.env.CODEMODE_COMMAND ?? `${import.meta.dirname}/../../bin/codemode`;
const providers = [{ name: "tools", tools: [{ name: "echo" }] }];

/** @param {string[]} flags */
export function daemon(...flags) {
  const child = spawn(command, ["serve", "--stdio", "--confinement=required", "--log-level=error", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  const running = new Map();
  let started = 0;
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

  createInterface(child.stdout).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (method === "callTool") {
      const { delay, onCall } = running.get(params.run).options;
      const reply = () => send({ id, result: { value: params.args[0] } });
      if (onCall) onCall(reply);
      else if (delay) setTimeout(reply, delay);
      else reply();
    } else if (method === undefined) {
      running.get(id).finish(result ?? { error: error.data.fault.code });
      running.delete(id);
    }
  });

  const once = (code, options = {}) =>
    new Promise((finish) => {
      running.set(++started, { finish, options });
      send({ id: started, method: "execute", params: { code, providers } });
    });
  return {
    pid: child.pid,
    once,
    run: (code) => once(code),
    together: (code, runs, options) => Promise.all(Array.from({ length: runs }, () => once(code, options))),
    stop: () => child.kill("SIGKILL"),
  };
}
