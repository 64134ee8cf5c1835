export function same(what, got, wanted) {
  if (JSON.stringify(got) !== JSON.stringify(wanted)) throw new Error(`${what} is ${JSON.stringify(got)}, not ${JSON.stringify(wanted)}`);
}

export function refuses(action) {
  try {
    action();
  } catch (error) {
    return same("the error", error.name, "TypeError");
  }
  throw new Error("it was accepted");
}
