// The benchmark's program. reference.go computes the same answer in Go.

const { bench, tools, URL, URLPattern, AbortController, Event, EventTarget, FormData, Response } = /** @type {any} */ (globalThis);

export default async function workload() {
  /** @type {{ id: number, href: string, cents: number }[]} */
  const orders = await Promise.all((await bench.orders()).map((/** @type {unknown} */ order) => tools.echo(order)));

  const pattern = new URLPattern({ pathname: "/:shop/items/:item" });
  const lines = orders.map(({ id, href, cents }) => {
    const { shop, item } = pattern.exec(href).pathname.groups;
    const url = new URL(href);
    return { id, host: url.hostname, shop, item, note: url.searchParams.get("note"), total: cents * Number(url.searchParams.get("count")) };
  });

  const stop = new AbortController();
  const target = new EventTarget();
  let heard = 0;
  let sum = 0;
  target.addEventListener("line", () => heard++, { signal: stop.signal });
  for (const line of lines) {
    target.dispatchEvent(new Event("line"));
    if ((sum += line.total) > 100000) stop.abort();
  }

  const form = new FormData();
  form.append("first", lines[0].note);
  form.append("sum", String(sum));
  const receipt = Object.fromEntries(await new Response(form).formData());

  let caught;
  try {
    throw new RangeError(`no order ${orders.length}`);
  } catch (error) {
    caught = String(error);
  }
  return { lines, heard, receipt, caught };
}
