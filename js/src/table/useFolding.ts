import { useState } from "preact/hooks";
import type { Foldable } from "./Entry";

/** Whether each key opens a run. Enter toggles. */
const KEYS: Record<string, boolean | undefined> = {
  ArrowRight: true,
  ArrowLeft: false,
  Enter: undefined,
};

export function useFolding<Row extends Foldable>() {
  const [unfolded, setUnfolded] = useState<string[]>([]);
  const isOpen = (row: Foldable) => unfolded.includes(row.key);
  function fold(row: Foldable, open = !isOpen(row)): boolean {
    if (row.size === 1) return false;
    setUnfolded([...unfolded.filter((key) => key !== row.key), ...(open ? [row.key] : [])]);
    return true;
  }
  return {
    unfolded,
    isOpen,
    onClick: (row: Row) => fold(row),
    onKey: (key: string, row: Row) => key in KEYS && fold(row, KEYS[key]),
  };
}
