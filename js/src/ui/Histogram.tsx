import { useRef, useState } from "preact/hooks";
import { number } from "./format";

export interface Bar {
  name: string;
  value: number;
  on?: boolean;
  /** Written under it. */
  tick?: string | undefined;
}

export function Histogram(props: {
  label: string;
  bars: Bar[];
  /** What the heights count, and what the bars are of. */
  units: [string, string];
  /** The first and the last bar of a click, a drag or a Shift+click. */
  onPick(first: number, last: number): void;
}) {
  const { bars } = props;
  const most = Math.max(1, ...bars.map((bar) => bar.value));
  const [drag, setDrag] = useState<[number, number] | null>(null);
  const anchor = useRef(0);
  const [low, high] = drag ? [Math.min(...drag), Math.max(...drag)] : [0, -1];

  function barAt(event: PointerEvent): number {
    const box = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const at = Math.floor(((event.clientX - box.left) / box.width) * bars.length);
    return Math.max(0, Math.min(at, bars.length - 1));
  }
  function pick(from: number, to: number): void {
    anchor.current = from;
    setDrag(null);
    props.onPick(Math.min(from, to), Math.max(from, to));
  }
  return (
    <div role="group" aria-label={props.label} class="histogram">
      <div class="axis upright">
        <span>{number(most)}</span>
        <span>{props.units[0]}</span>
        <span>0</span>
      </div>
      <div
        class="bars"
        onPointerDown={(event) => {
          if (event.button) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setDrag([event.shiftKey ? anchor.current : barAt(event), barAt(event)]);
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], barAt(event)])}
        onPointerUp={(event) => drag && pick(drag[0], barAt(event))}
        onPointerCancel={() => setDrag(null)}
      >
        {bars.map((bar, at) => (
          <button
            key={bar.name}
            type="button"
            aria-label={`${bar.name}: ${number(bar.value)}`}
            title={`${bar.name}: ${number(bar.value)}`}
            aria-pressed={drag ? low <= at && at <= high : Boolean(bar.on)}
            // Only the keyboard's click has no count. The pointer is handled above.
            onClick={(event) => event.detail || pick(event.shiftKey ? anchor.current : at, at)}
          >
            <span style={{ height: bar.value ? `max(2px, ${(100 * bar.value) / most}%)` : 0 }} />
          </button>
        ))}
      </div>
      <div class="axis ticks">
        {bars.map((bar) => (
          <span key={bar.name}>{bar.tick}</span>
        ))}
      </div>
      <span class="axis">{props.units[1]}</span>
    </div>
  );
}
