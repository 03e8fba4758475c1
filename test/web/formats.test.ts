import { afterEach, expect, test, vi } from 'vitest';
import { parsePeriod } from '../../src/commands/period.ts';
import { DAY_MS, HOUR_MS } from '../../src/model/time.ts';
import { html } from '../../src/outputs/html/html.ts';
import { localTime, moment, roundTimes } from '../../src/outputs/html/time.ts';
import { axis } from '../../src/outputs/html/timeline.ts';

afterEach(vi.unstubAllEnvs);

const NOW = Date.parse('2026-11-20T12:00:00Z');
const iso = (ms) => ms && new Date(ms).toISOString();
const period = (...given) => Object.values(parsePeriod(given[0], NOW, given[1])).map(iso);

test('a value stays text in an element and in an attribute with either quote', () => {
  const text = `"'<b>&`;
  const escaped = '&#34;&#39;&#60;b&#62;&#38;';
  expect(html`<p title="${text}">${[text, html`<i>${text}</i>`]}</p>`.markup).toBe(
    `<p title="${escaped}">${escaped}<i>${escaped}</i></p>`,
  );
});

test.each([
  ['America/Los_Angeles', '2026-06-30 19:30:05 GMT-7'],
  ['America/St_Johns', '2026-07-01 00:00:05 GMT-2:30'],
  ['Asia/Kathmandu', '2026-07-01 08:15:05 GMT+5:45'],
  ['Australia/Brisbane', '2026-07-01 12:30:05 GMT+10'],
  ['UTC', '2026-07-01 02:30:05 UTC'],
])('in %s a time reads %s, and stays UTC for programs', (zone, text) => {
  vi.stubEnv('TZ', zone);
  expect(moment('2026-07-01T02:30:05Z').markup).toBe(`<time datetime="2026-07-01T02:30:05.000Z">${text}</time>`);
});

test('a chart by day and its axis follow local midnights, across a change of the clocks', () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  const edges = roundTimes(Date.parse('2026-11-01T02:00Z'), Date.parse('2026-11-02T09:00Z'), DAY_MS);
  expect(edges.map(localTime)).toEqual([
    '2026-10-31 00:00:00 GMT-7',
    '2026-11-01 00:00:00 GMT-7',
    '2026-11-02 00:00:00 GMT-8',
    '2026-11-03 00:00:00 GMT-8',
  ]);
  const labels = (times) => axis(times).markup.match(/(?<=>)[^<]+/g);
  expect(labels(edges)).toEqual(['31 Oct', '1 Nov', '2 Nov']);
  expect(labels(roundTimes(NOW - 6 * HOUR_MS, NOW - 2 * HOUR_MS, HOUR_MS))).toEqual([
    '22:00',
    '23:00',
    '20 Nov',
    '01:00',
  ]);
});

test('a bare day is the local one, and --until includes all of it', () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  // The first has 25 hours.
  expect(period({ since: '2026-11-01', until: '2026-11-01' })).toEqual([
    '2026-11-01T07:00:00.000Z',
    '2026-11-02T07:59:59.999Z',
  ]);
  expect(period({ until: '2026-09-30' }, 2 * DAY_MS)).toEqual(['2026-09-29T07:00:00.000Z', '2026-10-01T06:59:59.999Z']);
  expect(period({ since: '2026-11-20', until: '2026-12-31' })).toEqual(['2026-11-20T08:00:00.000Z', undefined]);
  // Here the day has no midnight.
  vi.stubEnv('TZ', 'America/Santiago');
  expect(period({ since: '2026-09-06', until: '2026-09-06' })).toEqual([
    '2026-09-06T04:00:00.000Z',
    '2026-09-07T02:59:59.999Z',
  ]);
});

test('an age counts back from now', () => {
  expect(['90d', '3min', '90m'].map((since) => period({ since })[0])).toEqual([
    '2026-08-22T12:00:00.000Z',
    '2026-11-20T11:57:00.000Z',
    '2026-11-20T10:30:00.000Z',
  ]);
});

test.each([
  [{ since: '3m' }, '--since 3m could mean minutes or months; write 3min or 90d'],
  [{ until: '18m' }, 'minutes or months'],
  [{ since: '2027-01-01' }, '--since must be in the past'],
  [{ since: '2026-07-02', until: '2026-07-01' }, '--since must be before --until'],
  ...['', '-1d', '3M', '1.5d', '2026-02-30', '01/02/2026'].map((until) => [{ until }, '--until must be an age']),
])('the period %j is refused', (options, message) => {
  expect(() => period(options)).toThrow(message);
});
