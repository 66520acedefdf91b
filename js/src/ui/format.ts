export const number = (value: number): string => value.toLocaleString("en");

export const count = (value: number, noun: string): string =>
  `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const shortRole = (role: string): string => role.replace(/_token$/, "");

/** A typed number without the separators that people put in it. */
export const digitsOf = (typed: string): string => typed.replace(/[\s,_]/g, "");
