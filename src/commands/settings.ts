import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { noticeFault } from '../alerting/table.ts';
import { parseAddress } from '../config/address.ts';
import { type Config, configPath, loadConfig } from '../config/load.ts';
import { resolvePath } from '../config/paths.ts';
import { loadWebConfig } from '../config/web.ts';
import { keyName } from '../config/yaml-file.ts';
import { describeFault, type Log, UsageError } from '../model/errors.ts';
import { prepareOtlp } from '../outputs/otlp/routes.ts';
import { parseAllowedHost, requireAuthentication } from '../outputs/web/access.ts';
import type { WebSettings } from '../outputs/web/server.ts';
import { lookAt, stampAt } from '../platform/files.ts';
import { DEFAULT_LISTEN_ADDRESS, type ServeOptions } from './options.ts';

/** All that `serve` runs on. */
export interface Settings {
  config: Config;
  web: WebSettings;
}

/** Reads the `--web.*` flags and the file that they name. */
async function loadWebSettings(options: ServeOptions): Promise<WebSettings> {
  const listed = new Set(options['web.listenAddress'] ?? [DEFAULT_LISTEN_ADDRESS]);
  const addresses = [...listed].map((text) => parseAddress('--web.listen-address', text));
  const file = options['web.config.file'];
  // As in other exporters, an empty value means no file.
  const config = file ? await loadWebConfig(file) : undefined;
  for (const address of addresses) requireAuthentication(address, config, options['web.allowUnauthenticated'] ?? false);
  return { addresses, allowedHosts: (options['web.allowedHost'] ?? []).map(parseAllowedHost), config };
}

/** The config's schema cannot do this, since the table of alerts is in a layer above it. */
export function checkGracePeriods({ file, notify }: Config): void {
  for (const name of Object.keys(notify.grace_seconds ?? {})) {
    const fault = noticeFault(name);
    if (fault) throw new UsageError(`${file}: ${keyName(['notify', 'grace_seconds', name])} ${fault}`);
  }
}

export async function loadSettings(options: ServeOptions): Promise<Settings> {
  const config = await loadConfig(options['config.file']);
  checkGracePeriods(config);
  await prepareOtlp(config);
  return { config, web: await loadWebSettings(options) };
}

/** A reload can fail for want of a file that the config names, whose arrival changes none that is watched. */
const RETRY_POLLS = 10;

/** The running exporter, as a reload sees it. */
export interface ReloadTarget {
  log: Log;
  /** Throws a UsageError, having changed nothing, if the settings need a restart. */
  use(settings: Settings): void;
  onFailure(): void;
}

/** A file that is gone or empty loads as the defaults, which have no canary, webhook or password. */
function refuseBlank(file: string | undefined, before: object | undefined, after: object | undefined): void {
  if (file === undefined || isDeepStrictEqual({ ...before, file }, { ...after, file })) return;
  const look = lookAt(file);
  if (typeof look === 'string' || look.size === 0)
    throw new UsageError(`${file} is gone or empty; put it back, or restart serve to run on the defaults`);
}

/**
 * Loads the settings of `serve`, and loads them again when their files change. It polls, because a watch on a file
 * follows neither a link nor a file that an editor puts in its place.
 */
export class Reloader {
  readonly #options: ServeOptions;
  readonly #configFile: string;
  readonly #webFile?: string;
  /** The stamp of each file as it was last read. */
  #read = new Map<string, string>();
  #lastPoll = '';
  #current?: Settings;
  #failure?: { cause: string; polls: number };
  readonly #inTurn = pLimit(1);

  constructor(options: ServeOptions) {
    const webFile = options['web.config.file'];
    this.#options = options;
    this.#configFile = configPath(options['config.file']);
    this.#webFile = webFile ? resolvePath(webFile, process.cwd()) : undefined;
  }

  async start(): Promise<Settings> {
    const settings = await this.#load();
    this.#current = settings;
    return settings;
  }

  /** Call it each second. A file must be still from one poll to the next, so that a half-saved one is not read. */
  poll(target: ReloadTarget): void {
    const before = this.#lastPoll;
    this.#lastPoll = [...this.#read.keys()].map(stampAt).join();
    if (this.#lastPoll !== before) return;
    if (this.#lastPoll !== [...this.#read.values()].join()) this.reload(target);
    else if (this.#failure && ++this.#failure.polls === RETRY_POLLS) this.reload(target, this.#failure.cause);
  }

  /** Reloads take turns, so that an earlier one cannot land last. A failure with `loggedCause` is not logged again. */
  reload(target: ReloadTarget, loggedCause?: string): void {
    void this.#inTurn(async () => {
      try {
        const next = await this.#load();
        refuseBlank(this.#configFile, this.#current?.config, next.config);
        refuseBlank(this.#webFile, this.#current?.web.config, next.web.config);
        target.use(next);
        [this.#current, this.#failure] = [next, undefined];
        target.log.info({}, 'reloaded the config');
        for (const warning of next.config.warnings) target.log.warn({}, warning);
      } catch (error) {
        const fields =
          error instanceof UsageError
            ? { cause: error.message }
            : { cause: 'an internal fault', ...describeFault(error) };
        this.#failure = { cause: fields.cause, polls: 0 };
        target.onFailure();
        if (fields.cause !== loggedCause) target.log.error(fields, 'the reload failed, so the old config stays');
      }
    });
  }

  async #load(): Promise<Settings> {
    // Stamped first, so that a change during the load brings another.
    const files = [this.#configFile, this.#webFile ?? [], this.#current?.web.config?.files ?? []].flat();
    this.#read = new Map(files.map((file) => [file, stampAt(file)]));
    const settings = await loadSettings(this.#options);
    for (const file of settings.web.config?.files ?? []) if (!this.#read.has(file)) this.#read.set(file, stampAt(file));
    return settings;
  }
}
