// Follows `data` and a file that defines vectorsOf, nameOf and check. Returns the count, and each miss by its name.

function same(what, got, wanted) {
  if (JSON.stringify(got) !== JSON.stringify(wanted)) throw new Error(`${what} is ${JSON.stringify(got)}, not ${JSON.stringify(wanted)}`);
}

function refuses(action) {
  try {
    action();
  } catch (error) {
    return same("the error", error.name, "TypeError");
  }
  throw new Error("it was accepted");
}

const vectors = vectorsOf(data);
const misses = [];
for (const vector of vectors) {
  try {
    check(vector);
  } catch (error) {
    misses.push({ name: nameOf(vector), cause: String(error) });
  }
}
return { count: vectors.length, misses };
