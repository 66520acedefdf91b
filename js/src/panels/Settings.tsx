import { useHost } from "../host/context";
import type { Action } from "../protocol/useAction";
import { Answer } from "../ui/Answer";
import { Check, Line, Select } from "../ui/controls";
import { NotANumber } from "../ui/Refusal";
import { StageSettings } from "./StageSettings";
import { type useMaxLength, useSettings } from "./useSettings";

const SWITCHES = {
  add_bos: "add BOS to every text",
  add_eos: "add EOS to every text",
  split_special_tokens: "split special tokens in text",
  clean_up_tokenization_spaces: "clean up spaces on decoding",
} as const;
type SwitchName = keyof typeof SWITCHES;

export function Settings(props: {
  action: Action;
  maxLength: ReturnType<typeof useMaxLength>;
  onClose(): void;
}) {
  const { action, maxLength } = props;
  const frozen = Boolean(useHost().frozen.value);
  return (
    <>
      <Side action={action} name="padding_side" label="Padding side" />
      <Side action={action} name="truncation_side" label="Truncation side" />
      <div class="line">
        <span class="grow">Model max length</span>
        <Line
          label="Model max length"
          class="short"
          placeholder="not set"
          value={maxLength.text}
          disabled={frozen}
          onInput={maxLength.onInput}
          onEnter={maxLength.apply}
          onBlur={maxLength.apply}
        />
      </div>
      <NotANumber typed={maxLength.unapplied ?? ""} />
      <div class="section">
        {(Object.keys(SWITCHES) as SwitchName[]).map((name) => (
          <Switch key={name} action={action} name={name} />
        ))}
      </div>
      <StageSettings action={action} />
      <Answer of={action} />
      <div>
        <button type="button" onClick={props.onClose}>
          Close
        </button>
      </div>
    </>
  );
}

function Side(props: { action: Action; name: "padding_side" | "truncation_side"; label: string }) {
  const [values, configure] = useSettings(props.action);
  const value = values[props.name];
  const sides = [...(value ? [] : ["not set"]), "left", "right"];
  return (
    <div class="line">
      <span class="grow">{props.label}</span>
      <Select
        label={props.label}
        options={sides.map((side) => [side, side])}
        value={value ?? "not set"}
        disabled={Boolean(useHost().frozen.value)}
        onChange={(side) => configure({ [props.name]: side })}
      />
    </div>
  );
}

export function Switch({ action, name }: { action: Action; name: SwitchName }) {
  const { summary, frozen } = useHost();
  const [values, configure] = useSettings(action);
  const reason = frozen.value ? undefined : summary.value.locked[name];
  return (
    <>
      <Check
        on={values[name]}
        locked={frozen.value ?? reason}
        onChange={(on) => configure({ [name]: on })}
      >
        {SWITCHES[name]}
      </Check>
      {reason && <div class="muted fine">{reason}</div>}
    </>
  );
}
