import { targetsOf } from '../checks/registry.ts';
import type { Config } from '../config/load.ts';
import { findPin, findReading, type Pin, type RecordState, type Target } from '../model/record.ts';

export type TargetReview =
  /** Its alias or URL is not the one that was pinned. */
  | { what: 'config'; pin: Pin }
  /** Another address or host key answered. */
  | { what: 'peer'; pin: Pin }
  | { what: 'pins_damaged'; pin?: undefined };

/** Why nothing may be sent to a target until a person accepts, if that is so. */
export function reviewNeeded(given: Target, config: Config, record: RecordState): TargetReview | undefined {
  const own = findPin(record, given);
  if (own) return own.new_peer ? { what: 'peer', pin: own } : undefined;
  if (record.lost.pins) return { what: 'pins_damaged' };

  const pins = record.pins.filter(({ channel }) => channel === given.channel);
  const moved = pins.find(({ alias }) => alias === given.target_alias);
  if (moved) return { what: 'config', pin: moved };
  // A new alias is a new target, unless it has come in the place of one that was pinned.
  if (findReading(record, given.channel, given)?.target === given.target) return undefined;
  const configured = targetsOf(given.channel, config);
  const left = pins.find(
    (pin) => !configured.some((other) => other.target === pin.target || other.target_alias === pin.alias),
  );
  return left && { what: 'config', pin: left };
}

export function reviewCause(review: TargetReview): 'pins_damaged' | 'target_changed' {
  return review.what === 'pins_damaged' ? 'pins_damaged' : 'target_changed';
}
