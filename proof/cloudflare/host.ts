// Runs inside workerd: each request is a job for Cloudflare's own executor.

import { DynamicWorkerExecutor } from "@cloudflare/codemode";
import { answerFetch, modules, observe, type Job } from "./fixture.ts";

export const outbound = { fetch: answerFetch };

export default {
  async fetch(request: Request, env: { LOADER: never; OUTBOUND: never }): Promise<Response> {
    const job = (await request.json()) as Job;
    const executor = new DynamicWorkerExecutor({ loader: env.LOADER, timeout: job.timeout, modules, globalOutbound: job.outbound ? env.OUTBOUND : null });
    return new Response(await observe(executor, job));
  },
};
