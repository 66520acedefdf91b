/** A whole number. `toLocaleString` would hold up the first rows while it loads its tables. */
export const number = (value: number): string => `${value}`.replace(/\B(?=(\d{3})+$)/g, ",");

export const count = (value: number, noun: string): string =>
  `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const shortRole = (role: string): string => role.replace(/_token$/, "");

const WHOLE_NUMBER = /^(\d{1,15}|\d{1,3}([\s,_]\d{3}){1,4})$/;

/** Null for nothing, and NaN for anything but digits, which may be in groups of three. */
export function wholeNumber(typed: string): number | null {
  const text = typed.trim();
  if (!text) return null;
  return WHOLE_NUMBER.test(text) ? Number(text.replace(/\D/g, "")) : Number.NaN;
}
