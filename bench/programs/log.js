async () => {
  const levels = ["INFO", "INFO", "WARN", "INFO", "ERROR"];
  const lines = Array.from({ length: 2000 }, (_, i) => {
    const time = `2026-03-01T${String(i % 24).padStart(2, "0")}:${String(i % 60).padStart(2, "0")}:00Z`;
    return `${time} ${levels[i % 5]} [service-${i % 9}] GET /api/items/${i} status=${i % 13 ? 200 : 500} took=${(i * 37) % 900}ms`;
  });
  const { text } = await tools.echo({ text: lines.join("\n") });
  const services = {};
  for (const line of text.split("\n")) {
    const match = /^(\S+) (\w+) \[([\w-]+)\] (\w+) (\S+) status=(\d+) took=(\d+)ms$/.exec(line);
    const [, , level, service, , , status, took] = match;
    const entry = (services[service] ??= { errors: 0, failed: 0, slowest: 0 });
    if (level === "ERROR") entry.errors++;
    if (Number(status) >= 500) entry.failed++;
    entry.slowest = Math.max(entry.slowest, Number(took));
  }
  return Object.entries(services).slice(0, 3);
}
