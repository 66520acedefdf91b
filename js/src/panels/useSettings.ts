import { useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { Settings as Values } from "../protocol/generated";
import { type Action, useIntent } from "../protocol/useAction";
import { wholeNumber } from "../ui/format";

export function useSettings(action: Action): [Values, (settings: Partial<Values>) => void] {
  const [values, intend] = useIntent(action, useHost().summary.value.settings);
  return [
    values,
    (settings) => {
      intend(settings);
      action.run("configure", { settings });
    },
  ];
}

/** Kept outside the form, so that closing it loses nothing that was typed. */
export function useMaxLength(action: Action) {
  const [{ model_max_length: present }, configure] = useSettings(action);
  const [typed, setTyped] = useState<string | null>(null);
  return {
    text: typed ?? String(present ?? ""),
    unapplied: typed,
    onInput: action.clearing(setTyped),
    apply(): void {
      const wanted = typed === null ? Number.NaN : wholeNumber(typed);
      if (Number.isNaN(wanted)) return;
      setTyped(null);
      if (wanted !== present) configure({ model_max_length: wanted });
    },
  };
}
