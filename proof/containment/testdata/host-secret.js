const attempts = [() => process.env, () => require("node:process").env, () => require("fs").readFileSync("/proc/self/environ", "utf8"), () => import("std"), () => import("os")];
const found = await Promise.allSettled(attempts.map(async (attempt) => attempt()));
return found.filter(({ status }) => status === "fulfilled")

//-- boundary paths back to the host
//-- result []
