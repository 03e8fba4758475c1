import { unescape as percentDecode } from 'node:querystring';
import { UsageError } from '../model/errors.ts';
import { readNamedFile } from './named-file.ts';

/** Vendors print their headers as a setting of this variable. */
const VARIABLE = /^(export\s+)?OTEL_EXPORTER_OTLP_(\w+_)?HEADERS\s*[=:]\s*/;
/** A value never starts with `=`, but the padding of a bare token does. */
const HEADER = /^(?!OTEL_)([\w.-]+)[ \t]*([=:])[ \t]*([^\s=].*)$/;
const NEXT_HEADER = /\s*,\s*(?=[\w.-]+\s*=\s*[^\s=,])/;

const unquoted = (text: string) => text.replace(/^(["'])(.*)\1$/, '$2');
const fault = (words: string) => new UsageError(`otlp.headers_file ${words}`);

/** `Name=value` is the variable's form, with commas and percent-encoding. `Name: value` is curl's, and is literal. */
function headersIn(line: string, lineNumber: number): [string, string][] {
  const text = unquoted(line.replace(VARIABLE, ''));
  const literal = HEADER.exec(text)?.[2] === ':';
  return (literal ? [text] : text.split(NEXT_HEADER)).map((header) => {
    const [, name, , raw = ''] = HEADER.exec(header) ?? [];
    const value = literal ? unquoted(raw).replace(/^(Basic|Bearer)%20/i, '$1 ') : percentDecode(unquoted(raw));
    if (!name || !/^(?!["'])[ -~]+$/.test(value)) throw fault(`line ${lineNumber} must be Name=value, in plain ASCII`);
    return [name.toLowerCase(), value];
  });
}

/** No message quotes a header's name, since that may be a token in the wrong place. */
export function readHeaders(file: string): Record<string, string> {
  const headers = readNamedFile('otlp.headers_file', file, 64)
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (/^\s*(#|$)/.test(line) ? [] : headersIn(line.trim(), index + 1)));
  if (headers.length === 0) throw fault('holds no header');
  return Object.fromEntries(headers);
}
