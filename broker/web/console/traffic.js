// Turns the brokers' running counts into rates.

/**
 * @typedef {object} Link one direction of a link
 * @property {string} peer
 * @property {boolean} up
 * @property {number} round_trip_ms
 * @property {number} events_sent
 * @property {number} bytes_sent
 * @property {string[]} sources
 *
 * @typedef {object} Member
 * @property {string} name
 * @property {string} zone
 * @property {string} address
 * @property {boolean} reachable
 * @property {boolean} answered
 * @property {number} subscriptions
 * @property {number} remote_filters
 * @property {number} events_published
 * @property {number} events_delivered
 * @property {number} copies_sent
 * @property {number} copies_spared
 * @property {number} queued_bytes
 * @property {Link[]} links
 *
 * @typedef {{name: string, strategy: string, time_unix_ms: number, members: Member[]}} Overlay
 * @typedef {Member & {published: number, delivered: number, sent: number, spared: number}} Broker
 * @typedef {object} Wire both directions of a link; rates are NaN until they are known
 * @property {string} from
 * @property {string} to
 * @property {boolean} up
 * @property {number} roundTrip
 * @property {number} forth events a second
 * @property {number} back
 * @property {number} bytes a second
 * @property {number} flooded events a second, had nothing been filtered
 *
 * @typedef {{self: string, brokers: Broker[], wires: Wire[]}} Traffic
 */

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 * @returns {number} the sum of the values that are known, or NaN if none is
 */
export function sum(items, value) {
  const known = items.map(value).filter((n) => !Number.isNaN(n));
  return known.length === 0 ? NaN : known.reduce((a, b) => a + b);
}

/**
 * @param {Overlay} before
 * @param {Overlay} now
 * @returns {Traffic}
 */
export function measure(before, now) {
  const seconds = (now.time_unix_ms - before.time_unix_ms) / 1000;
  /**
   * A count that has fallen belongs to a broker that was restarted.
   * @param {number | undefined} was
   * @param {number} is
   */
  const rate = (was, is) => (was === undefined || is < was || seconds <= 0 ? NaN : (is - was) / seconds);
  const earlier = new Map(before.members.filter((m) => m.answered).map((m) => [m.name, m]));

  const brokers = now.members.map((m) => {
    const was = m.answered ? earlier.get(m.name) : undefined;
    return {
      ...m,
      published: rate(was?.events_published, m.events_published),
      delivered: rate(was?.events_delivered, m.events_delivered),
      sent: rate(was?.copies_sent, m.copies_sent),
      spared: rate(was?.copies_spared, m.copies_spared),
    };
  });
  brokers.sort((a, b) => a.zone.localeCompare(b.zone) || a.name.localeCompare(b.name, "en", { numeric: true }));
  const published = new Map(brokers.map((b) => [b.name, b.published]));

  /** @type {Map<string, Wire>} */
  const wires = new Map();
  for (const broker of brokers) {
    for (const link of broker.links.filter((l) => published.has(l.peer))) {
      const [from, to] = [broker.name, link.peer].sort();
      const wire = wires.get(`${from} ${to}`) ?? { from, to, up: true, roundTrip: link.round_trip_ms, forth: NaN, back: NaN, bytes: 0, flooded: 0 };
      wires.set(`${from} ${to}`, wire);
      const was = earlier.get(broker.name)?.links.find((l) => l.peer === link.peer);
      wire[from === broker.name ? "forth" : "back"] = rate(was?.events_sent, link.events_sent);
      wire.bytes += rate(was?.bytes_sent, link.bytes_sent) || 0;
      wire.flooded += sum(link.sources, (name) => published.get(name) ?? NaN) || 0;
      wire.up &&= link.up;
    }
  }
  return { self: now.name, brokers, wires: [...wires.values()] };
}
