// setters_tests.json: each vector is a URL, a value for one attribute, and the attributes afterwards.

import { same } from "assertions";

export const vectorsOf = ({ comment: _comment, ...groups }) =>
  Object.entries(groups).flatMap(([attribute, vectors]) => vectors.map((vector) => ({ ...vector, attribute })));
export const nameOf = ({ href, attribute, new_value }) => JSON.stringify([href, attribute, new_value]);

export function check({ href, attribute, new_value, expected }) {
  const url = new URL(href);
  url[attribute] = new_value;
  for (const [key, value] of Object.entries(expected)) same(key, url[key], value);
}
