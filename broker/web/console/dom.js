// The only ways in which the console builds its page. Strings always become text, never markup.

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} id of an input or a textarea
 * @returns {HTMLInputElement}
 */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Shows a message in a tone. It leaves one that is already there, which a screen reader would repeat.
 * @param {HTMLElement} element
 * @param {string} text
 * @param {"" | "ok" | "warn" | "bad"} [tone]
 */
export function say(element, text, tone = "") {
  if (element.textContent !== text) element.textContent = text;
  for (const each of ["ok", "warn", "bad"]) element.classList.toggle(each, each === tone);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @param {number} value NaN if it is not known
 * @returns {string}
 */
export const rough = (value) => (Number.isNaN(value) ? "–" : compact.format(value < 10 ? Math.round(value * 10) / 10 : Math.round(value)));

/**
 * @param {number | string} value
 * @returns {string}
 */
export const exact = (value) => Number(value).toLocaleString("en");

/**
 * @param {number} share NaN if it is not known
 * @returns {string}
 */
export const percent = (share) => (Number.isFinite(share) ? `${Math.floor(Math.max(share, 0) * 100)}%` : "–");

/**
 * @param {number} count
 * @returns {string}
 */
export function bytes(count) {
  const power = count >= 1024 ? Math.min(Math.floor(Math.log2(count) / 10), 3) : 0;
  return `${rough(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
