import { Glyphs, type Spelled } from "../../ui/Glyphs";
import { HUES } from "../playground/Tokens";

export function Chip({ text, hue, title }: { text: Spelled; hue: number; title?: string }) {
  return (
    <span class={`token still hue${hue % HUES}`} title={title}>
      <Glyphs text={text} />
    </span>
  );
}
