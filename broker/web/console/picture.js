// Draws the overlay: brokers on a ring, those of a zone side by side.

import { byId, bytes, percent, rough, svg } from "./dom.js";
import { sum } from "./traffic.js";

/** @import { Broker, Traffic, Wire } from "./traffic.js" */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{width: number, height: number}} Size */

const picture = byId("picture");

/** @type {Traffic | undefined} */
let shown;

/** @param {Traffic} traffic */
export function draw(traffic) {
  shown = traffic;
  const { brokers, wires } = traffic;
  const area = picture.getBoundingClientRect();
  const crowded = brokers.length > (area.width < 480 ? 4 : 8);
  const box = crowded ? { width: 72, height: 26 } : { width: area.width < 480 ? 100 : 168, height: 70 };
  const places = ring(brokers.length, area, box);
  /** @param {string} name */
  const place = (name) => places[brokers.findIndex((b) => b.name === name)];

  picture.classList.toggle("crowded", crowded || wires.length > (area.width < 480 ? 4 : 10));
  picture.replaceChildren(
    ...wires.map((wire) => drawWire(wire, place(wire.from), place(wire.to), wires.length > brokers.length)),
    ...brokers.map((broker, i) => drawBroker(broker, places[i], box, broker.name === traffic.self)),
  );
  // The dots go on from where the last drawing left them.
  for (const animation of picture.getAnimations({ subtree: true })) animation.startTime = 0;
}

new ResizeObserver(() => shown && draw(shown)).observe(picture.parentElement ?? picture);

/**
 * Spreads points round an ellipse, stretched so that their boxes fill the area.
 * @param {number} count
 * @param {Size} area
 * @param {Size} box
 * @returns {Point[]}
 */
function ring(count, area, box) {
  const angles = Array.from({ length: count }, (_, i) => (2 * Math.PI * i) / count + (count === 2 ? Math.PI / 3 : 0));
  /**
   * @param {number[]} values
   * @param {number} room
   * @param {number} margin
   */
  const stretch = (values, room, margin) => {
    const least = Math.min(...values);
    const span = Math.max(...values) - least;
    return values.map((v) => (span === 0 ? room / 2 : margin + ((v - least) / span) * (room - 2 * margin)));
  };
  const xs = stretch(angles.map(Math.sin), area.width, box.width / 2 + (area.width < 480 ? 2 : area.width / 20));
  const ys = stretch(angles.map((a) => -Math.cos(a)), area.height, box.height / 2 + area.height / 20);
  return xs.map((x, i) => ({ x, y: ys[i] }));
}

/**
 * @param {Wire} wire
 * @param {Point} a
 * @param {Point} b
 * @param {boolean} crossing whether links may cross at their middles
 */
function drawWire(wire, a, b, crossing) {
  const events = sum([wire.forth, wire.back], (n) => n);
  const along = crossing ? 0.38 : 0.5;
  const lines = wire.up
    ? [svg("text", { class: "strong", y: -3 }, `${rough(events)}/s`),
      wire.flooded > 0 ? svg("text", { class: "saving", y: 13 }, `${percent(1 - events / wire.flooded)} saved`) : svg("text", { y: 13 }, "idle")]
    : [svg("text", { y: 4 }, "down")];
  return svg("g", { class: wire.up ? "link" : "link down", "data-between": `${wire.from} ${wire.to}` },
    svg("title", {}, `${wire.from} → ${wire.to}: ${rough(wire.forth)} events/s\n${wire.to} → ${wire.from}: ${rough(wire.back)} events/s\n` +
      `${bytes(wire.bytes)}/s, round trip ${rough(wire.roundTrip)} ms`),
    svg("line", { class: "wire", x1: a.x, y1: a.y, x2: b.x, y2: b.y }),
    ...(wire.up ? [...drawFlow(wire.forth, a, b), ...drawFlow(wire.back, b, a)] : []),
    svg("g", { class: "label", transform: `translate(${a.x + (b.x - a.x) * along} ${a.y + (b.y - a.y) * along})` },
      svg("rect", { x: -43, y: -21, width: 86, height: 42, rx: 10 }), ...lines));
}

/**
 * Moving dots, which keep to the right and grow with the rate.
 * @param {number} rate
 * @param {Point} from
 * @param {Point} to
 */
function drawFlow(rate, from, to) {
  if (!(rate > 0)) return [];
  const aside = 3.8 / Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(from.y - to.y) * aside, (to.x - from.x) * aside];
  return [svg("line", {
    class: "flow", x1: from.x + dx, y1: from.y + dy, x2: to.x + dx, y2: to.y + dy, "stroke-width": Math.min(4 + 0.7 * Math.log10(1 + rate), 7.5),
  })];
}

/**
 * @param {Broker} broker
 * @param {Point} at
 * @param {Size} box
 * @param {boolean} self
 */
function drawBroker(broker, at, box, self) {
  const room = Math.floor(box.width / 9);
  const name = broker.name.length > room ? `${broker.name.slice(0, room - 1)}…` : broker.name;
  let details = [`${rough(broker.published)}/s in · ${rough(broker.delivered)}/s out`, `${rough(broker.subscriptions)} subscribed`];
  if (box.width < 150) details = details[0].split(" · ");
  if (!broker.answered) details = [broker.reachable ? "no answer" : "unreachable"];
  if (box.height < 60) details = [];
  const top = 4.5 - details.length * 8.5;
  return svg("g", {
    class: `broker${self ? " self" : ""}${broker.reachable ? "" : " unreachable"}`, "data-name": broker.name, transform: `translate(${at.x} ${at.y})`,
  },
  svg("title", {}, [broker.name, broker.zone, broker.address].filter(Boolean).join("\n")),
  svg("rect", { x: -box.width / 2, y: -box.height / 2, ...box, rx: 13 }),
  svg("text", { class: "strong", y: top }, name),
  ...details.map((line, i) => svg("text", { y: top + 18 + 16 * i }, line)));
}
