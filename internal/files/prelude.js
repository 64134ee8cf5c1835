// Gives the program codemode.save and codemode.load. Files travel in parts, one at a time, and each part says where it
// belongs. So one that is sent again after a crash is not appended twice.
{
  const PART = 1 << 18;
  /** @type {(tool: string, part: object, data?: string | Uint8Array) => Promise<any>} */
  const send = Reflect.get(globalThis, "__callTool").bind(undefined, "codemode.files");
  /** @type {Map<unknown, number>} */
  const sizes = new Map();
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();

  /** @param {() => Promise<unknown>} work */
  const inTurn = async (work) => {
    const done = last.then(work);
    last = done.catch(() => {});
    return await done;
  };

  /** Copies bytes, which the program may change before their turn. @param {unknown} data */
  const contentOf = (data) => {
    if (typeof data === "string") return data;
    if (data instanceof ArrayBuffer) return new Uint8Array(data.slice(0));
    if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
    throw new TypeError("codemode.save takes a name, and a string or bytes. For other data use JSON.stringify");
  };

  /** @param {unknown} name @param {unknown} data @param {{ append?: boolean }} [options] */
  const save = async (name, data, options) => {
    const content = contentOf(data);
    const { append = false, ...others } = options ?? {};
    if (typeof (options ?? {}) !== "object" || typeof append !== "boolean" || Object.keys(others).length > 0) throw new TypeError("The only option of codemode.save is { append: true }");
    return await inTurn(async () => {
      const start = append ? (sizes.get(name) ?? 0) : 0;
      sizes.set(name, start);
      let offset = start;
      let at = 0;
      do {
        const splitsPair = typeof content === "string" && (content.codePointAt(at + PART - 1) ?? 0) > 0xffff;
        const end = at + PART + Number(splitsPair);
        offset = await send("save", { name, start, offset }, content.slice(at, end));
        at = end;
      } while (at < content.length);
      sizes.set(name, offset);
      return { name, bytes: offset };
    });
  };

  /** @param {unknown} name */
  const load = (name) =>
    inTurn(async () => {
      const first = await send("load", { name });
      const whole = new Uint8Array(first.bytes);
      for (let offset = 0, part = first; ; part = await send("load", { name, offset })) {
        if (part.bytes !== first.bytes) throw new Error(`The file ${name} changed while it was loaded`);
        whole.set(part.data, offset);
        offset += part.data.length;
        if (offset >= whole.length) return whole;
      }
    });

  const holder = Reflect.get(globalThis, "codemode") ?? {};
  Reflect.set(globalThis, "codemode", Object.assign(holder, { save, load }));
}
