import { MappingType, SpecialValueMatch, type ValueMapping } from '@grafana/grafana-foundation-sdk/dashboard';

export const GREY = '#808080';

export const CLASS_COLOURS = { configuration: 'yellow', availability: 'orange', security: 'red' } as const;

export const COLOURED_CELL = { id: 'custom.cellOptions', value: { type: 'color-background' } };

export function valueMappings(results: [value: number, text: string, color: string][]): ValueMapping[] {
  const options = Object.fromEntries(results.map(([value, text, color], index) => [value, { text, color, index }]));
  return [{ type: MappingType.ValueToText, options }];
}

export function whenPositive(color: string): ValueMapping {
  return { type: MappingType.RangeToText, options: { from: 1, to: null, result: { color } } };
}

/** A table cell for which its query gave nothing. */
export function emptyCell(text: string): ValueMapping {
  return {
    type: MappingType.SpecialValue,
    options: { match: SpecialValueMatch.NullAndNan, result: { text, color: GREY } },
  };
}
