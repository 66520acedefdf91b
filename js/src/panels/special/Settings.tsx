import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { Check, Line, Section, Select } from "../../ui/controls";
import { digitsOf } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";

const SWITCHES = {
  add_bos: "add BOS to every text",
  add_eos: "add EOS to every text",
  split_special_tokens: "split special tokens in text",
  clean_up_tokenization_spaces: "clean up spaces on decoding",
} as const;

export function Settings() {
  const { settings } = useHost().summary.value;
  return (
    <>
      <Side name="padding_side" label="Padding side" />
      <Side name="truncation_side" label="Truncation side" />
      <MaxLength key={settings.model_max_length} />
      <div class="section">
        {(Object.keys(SWITCHES) as Array<keyof typeof SWITCHES>).map((name) => (
          <Switch key={name} name={name} />
        ))}
      </div>
    </>
  );
}

function Side({ name, label }: { name: "padding_side" | "truncation_side"; label: string }) {
  const { summary, frozen } = useHost();
  const action = useAction();
  const value = summary.value.settings[name];
  const sides = [...(value ? [] : ["not set"]), "left", "right"];
  return (
    <div class="section">
      <div class="line">
        <span class="grow">{label}</span>
        <Select
          label={label}
          options={sides.map((side) => [side, side])}
          value={value ?? "not set"}
          disabled={Boolean(frozen.value)}
          onChange={(side) => action.run("configure", { settings: { [name]: side } })}
        />
      </div>
      <Refusal of={action} />
    </div>
  );
}

function MaxLength() {
  const { summary, frozen } = useHost();
  const present = String(summary.value.settings.model_max_length ?? "");
  const [typed, setTyped] = useState(present);
  const action = useAction();
  const digits = digitsOf(typed);
  const value = /^\d{1,15}$/.test(digits) ? Number(digits) : digits || null;
  const apply = () => action.run("configure", { settings: { model_max_length: value } });
  return (
    <Section title="Model max length">
      <div class="line">
        <Line
          label="Model max length"
          class="grow"
          placeholder="not set"
          value={typed}
          disabled={Boolean(frozen.value)}
          onInput={action.clearing(setTyped)}
          onEnter={apply}
        />
        {typed !== present && (
          <button type="button" onClick={apply}>
            Set
          </button>
        )}
      </div>
      <Refusal of={action} />
    </Section>
  );
}

function Switch({ name }: { name: keyof typeof SWITCHES }) {
  const { summary, frozen } = useHost();
  const action = useAction();
  const reason = frozen.value ? undefined : summary.value.locked[name];
  return (
    <>
      <Check
        on={summary.value.settings[name]}
        locked={frozen.value ?? reason}
        onChange={(on) => action.run("configure", { settings: { [name]: on } })}
      >
        {SWITCHES[name]}
      </Check>
      {reason && <div class="muted fine">{reason}</div>}
      <Refusal of={action} />
    </>
  );
}
