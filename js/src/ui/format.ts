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

/** A share that is not nothing never reads as 0%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share ? `${(100 * share).toFixed(1)}%` : "0%";
}

export function change(before: number, after: number): string {
  if (after === before) return "±0%";
  const sign = after < before ? "−" : "+";
  return sign + percent(Math.abs(after - before) / Math.max(1, before));
}
