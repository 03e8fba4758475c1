export const EXIT_CODES = {
  none: 0,
  informational: 0,
  configuration: 1,
  availability: 2,
  security: 3,
  unproven: 4,
  usage: 64,
  internal: 70,
} as const;
