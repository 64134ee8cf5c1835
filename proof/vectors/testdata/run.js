// Checks each vector of a suite. The answer is their count, and each miss by its name.

import data from "data";
import { check, nameOf, vectorsOf } from "suite";

const vectors = vectorsOf(data);
const misses = [];
for (const vector of vectors) {
  try {
    check(vector);
  } catch (error) {
    misses.push({ name: nameOf(vector), cause: String(error) });
  }
}
export default { count: vectors.length, misses };
