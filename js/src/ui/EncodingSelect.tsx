import { Select } from "./controls";

/** By Python's names. "" is Unicode, which needs no name. */
const ENCODINGS: Array<[string, string]> = [
  ["", "Unicode"],
  ["cp1252", "Western (Windows-1252)"],
  ["cp1250", "Central European (Windows-1250)"],
  ["iso8859-2", "Central European (ISO 8859-2)"],
  ["cp1251", "Cyrillic (Windows-1251)"],
  ["koi8-r", "Cyrillic (KOI8-R)"],
  ["cp1253", "Greek (Windows-1253)"],
  ["cp1254", "Turkish (Windows-1254)"],
  ["cp1255", "Hebrew (Windows-1255)"],
  ["cp1256", "Arabic (Windows-1256)"],
  ["cp1257", "Baltic (Windows-1257)"],
  ["cp1258", "Vietnamese (Windows-1258)"],
  ["cp874", "Thai (Windows-874)"],
  ["gb18030", "Simplified Chinese (GBK)"],
  ["cp950", "Traditional Chinese (Big5)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["euc-jp", "Japanese (EUC-JP)"],
  ["cp949", "Korean (EUC-KR)"],
  ["mac-roman", "Western (Mac)"],
  ["latin-1", "Western (Latin-1)"],
  ["utf-16-le", "UTF-16 LE without a mark"],
  ["utf-16-be", "UTF-16 BE without a mark"],
  ["utf-32", "UTF-32"],
];

export function EncodingSelect(props: {
  value: string | null;
  onChange(encoding: string | null): void;
}) {
  const value = props.value ?? "";
  const isListed = ENCODINGS.some(([name]) => name === value);
  return (
    <span class="line encoding">
      <span class="muted">Encoding</span>
      <Select
        label="Encoding"
        options={isListed ? ENCODINGS : [...ENCODINGS, [value, value]]}
        value={value}
        onChange={(name) => props.onChange(name || null)}
      />
    </span>
  );
}
