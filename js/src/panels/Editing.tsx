import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { useAction } from "../protocol/useAction";
import { Answer } from "../ui/Answer";
import { Popover } from "../ui/Popover";
import { type Form, Header } from "./Header";
import { useMaxLength } from "./useSettings";

/** The header and its two forms, around the widgets that edit. */
export function Editing(props: {
  children: ComponentChildren;
  /** For a widget that has edited nothing yet. */
  hidesHeader?: boolean;
}) {
  const [form, setForm] = useState<Form | null>(null);
  const [path, setPath] = useState<string | null>(null);
  const settings = useAction();
  const maxLength = useMaxLength(settings);
  const opener = useRef<HTMLElement | null>(null);
  const close = () => {
    setForm(null);
    opener.current?.focus();
  };
  return (
    <>
      {!props.hidesHeader && (
        <Header
          form={form}
          onForm={(chosen, by) => {
            opener.current = by;
            setForm(chosen === form ? null : chosen);
          }}
        >
          {form !== "settings" && <Answer of={settings} />}
        </Header>
      )}
      <div class="panel">
        {form === "settings" && (
          <Popover
            label="Settings"
            onClose={close}
            draw={({ Settings }) => (
              <Settings action={settings} maxLength={maxLength} onClose={close} />
            )}
          />
        )}
        {form === "save" && (
          <Popover
            label="Save the tokenizer"
            onClose={close}
            draw={({ SaveForm }) => (
              <SaveForm
                typed={path}
                maxLength={maxLength.unapplied}
                onPath={setPath}
                onClose={close}
              />
            )}
          />
        )}
        {props.children}
      </div>
    </>
  );
}
