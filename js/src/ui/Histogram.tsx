import { number } from "./format";

export interface Bar {
  name: string;
  value: number;
  on?: boolean;
  pick(): void;
}

export function Histogram(props: { label: string; bars: Bar[]; ends: [string, string] }) {
  const most = Math.max(1, ...props.bars.map((bar) => bar.value));
  return (
    <div role="group" aria-label={props.label} class="histogram">
      <div class="bars">
        {props.bars.map((bar) => (
          <button
            key={bar.name}
            type="button"
            aria-label={`${bar.name}: ${number(bar.value)}`}
            title={`${bar.name}: ${number(bar.value)}`}
            aria-pressed={Boolean(bar.on)}
            onClick={bar.pick}
          >
            <span style={{ height: bar.value ? `max(2px, ${(100 * bar.value) / most}%)` : 0 }} />
          </button>
        ))}
      </div>
      <div class="axis">
        <span>{props.ends[0]}</span>
        <span>{props.ends[1]}</span>
      </div>
    </div>
  );
}
