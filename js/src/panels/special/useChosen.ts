import { useState } from "preact/hooks";
import { useHost } from "../../host/context";

/** The token in the editor follows the selection, but not away from what is being typed for it. */
export function useChosen() {
  const { selected } = useHost();
  const [held, setHeld] = useState<number | null>(null);
  const chosen = held ?? (selected.value.length === 1 ? selected.value[0] : undefined);
  return {
    chosen,
    choose(id: number | null): void {
      setHeld(null);
      selected.value = id === null ? [] : [id];
    },
    onTyping: (isTyping: boolean) => setHeld(isTyping ? (chosen ?? null) : null),
  };
}
