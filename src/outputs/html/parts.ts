import { describeEvidence, isCanaryResult, type Result } from '../../model/result.ts';
import { isFailure, type Tone } from '../coverage/tone.ts';
import { type Html, html } from './html.ts';

/** Each tone has a sign as well as a colour. */
export const SIGNS: Record<Tone, string> = {
  proved: '✓',
  locked: '✓',
  unproved: '?',
  configuration: '▲',
  availability: '✕',
  security: '‼',
};

/** How a value that people pass on, such as a receipt, is shown. `name` says what it is. */
export type Literal = (value: string, name: string) => Html;
export const code: Literal = (value) => html`<code>${value}</code>`;

export function badge(text: string, tone: Tone): Html {
  return html`<span class="badge ${tone}"><span aria-hidden="true">${SIGNS[tone]}</span> ${text}</span>`;
}

/** A state, with the class of a failure in words. */
export function stateBadge(state: string, tone: Tone): Html {
  return html`${badge(state, tone)}${isFailure(tone) && html` <small>${tone}</small>`}`;
}

/** Shows `backticked` words as code, and our own commands through `literal`. */
export function prose(text: string, literal = code): Html {
  const quoted = (piece: string) => (piece.startsWith('agent-gateway-exporter ') ? literal : code)(piece, 'command');
  return html`${text.split('`').map((piece, index) => (index % 2 === 1 ? quoted(piece) : piece))}`;
}

/** One that starts with a config key keeps its case. */
export function sentence(text: string): Html {
  return prose(/^\w+\.\w/.test(text) ? `${text}.` : `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
}

export function joined(parts: (Html | string | false | undefined)[]): Html {
  return html`${parts.filter(Boolean).map((part, index) => [index > 0 && ' · ', part])}`;
}

/** It leaves out a canary's own alias, which stands beside it. */
export function evidenceOf(result: Result, literal = code): Html {
  const id = result.receipt ?? result.request_id;
  return joined(
    describeEvidence(isCanaryResult(result) ? { ...result, target_alias: undefined } : result).map((text) => {
      if (!id || !text.endsWith(` ${id}`)) return text;
      const name = text.slice(0, -id.length - 1);
      return html`<span>${name} ${literal(id, name)}</span>`;
    }),
  );
}

export function table(name: string, headings: string[], rows: Html[]): Html {
  return html`<table class="${name}"><thead><tr>${headings.map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
    <tbody>${rows}</tbody></table>`;
}
