// urlpatterntestdata.json: each vector is the arguments of the constructor and of exec, and what differs from the
// defaults in the pattern and in its match.

import { refuses, same } from "assertions";

const COMPONENTS = ["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"];
const CREDENTIALS = ["username", "password"];

export const vectorsOf = (data) => data.filter((vector) => typeof vector === "object");
export const nameOf = ({ pattern, inputs }) => JSON.stringify([pattern, inputs]);

/** The pattern of a component that the vector does not spell out. */
function defaultPattern({ pattern: [init, second] }, component) {
  const given = typeof init === "object" && init !== null ? init : {};
  if (given[component]) return given[component];
  const earlier = COMPONENTS.slice(0, COMPONENTS.indexOf(component)).filter((other) => !CREDENTIALS.includes(other));
  const base = given.baseURL ?? (typeof second === "string" ? second : undefined);
  if (base === undefined || CREDENTIALS.includes(component) || earlier.some((other) => other in given)) return "*";
  const inherited = new URL(base)[component];
  return component === "protocol" ? inherited.slice(0, -1) : component === "search" || component === "hash" ? inherited.slice(1) : inherited;
}

/** The vectors write null for a group that matched nothing. */
const sorted = (object) => Object.entries(object).map(([key, value]) => [key, value ?? null]).sort();

export function check(vector) {
  const { inputs = [], expected_obj: object, expected_match: match, exactly_empty_components: empty = [] } = vector;
  if (object === "error") return refuses(() => new URLPattern(...vector.pattern));
  const pattern = new URLPattern(...vector.pattern);
  for (const component of COMPONENTS) {
    same(component, pattern[component], object?.[component] ?? (empty.includes(component) ? "" : defaultPattern(vector, component)));
  }
  if (match === "error") {
    refuses(() => pattern.test(...inputs));
    return refuses(() => pattern.exec(...inputs));
  }
  same("test", pattern.test(...inputs), Boolean(match));
  const result = pattern.exec(...inputs);
  if (!match) return same("exec", result, null);

  const described = (input) => (typeof input === "string" ? input : COMPONENTS.map((component) => input[component]));
  same("inputs", result.inputs.map(described), (match.inputs ?? inputs).map(described));
  for (const component of COMPONENTS) {
    const { input, groups } = match[component] ?? { input: "", groups: empty.includes(component) ? {} : { 0: "" } };
    same(`match of ${component}`, [result[component].input, sorted(result[component].groups)], [input, sorted(groups)]);
  }
}
