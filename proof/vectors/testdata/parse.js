// urltestdata.json: each vector is an input and a base, with the attributes of the URL or `failure`.

import { refuses, same } from "assertions";

const ATTRIBUTES = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

export const vectorsOf = (data) => data.filter((vector) => typeof vector === "object");
export const nameOf = ({ input, base }) => JSON.stringify([input, base]);

export function check(vector) {
  const args = [vector.input, vector.base ?? undefined];
  same("canParse", URL.canParse(...args), !vector.failure);
  same("parse", URL.parse(...args)?.href, vector.href);
  if (vector.failure) return refuses(() => new URL(...args));
  const url = new URL(...args);
  for (const attribute of [...ATTRIBUTES, "searchParams"]) {
    if (attribute in vector) same(attribute, String(url[attribute]), vector[attribute]);
  }
  same("href parsed again", new URL(url.href).href, url.href);
}
