/* oxlint-disable typescript/no-wrapper-object-types -- the wrappers are where the methods are */

/** A prototype's methods and getters, each taking its receiver first. */
type Uncurried<Members, Self = Members> = {
  [K in keyof Members as K extends number ? never : K]-?: Members[K] extends (...args: infer A) => infer R
    ? (self: Self, ...args: A) => R
    : (self: Self) => Members[K];
};

type UncurriedArray = Omit<Uncurried<Array<any>, readonly any[]>, "reduce"> & {
  reduce<T, U>(self: readonly T[], step: (sum: U, item: T) => U, start: U): U;
};
type UncurriedString = Omit<Uncurried<String, string>, "split" | "replace" | "replaceAll"> & {
  split(self: string, by: string, limit?: number): string[];
  replace(self: string, from: string, to: string): string;
  replaceAll(self: string, from: string, to: string): string;
};
type UncurriedNumber = Uncurried<Number, number>;
type UncurriedBoolean = Uncurried<Boolean, boolean>;
type UncurriedBigInt = Uncurried<BigInt, bigint>;
type UncurriedSymbol = Uncurried<Symbol, symbol>;
