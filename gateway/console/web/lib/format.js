/* Numbers and times, as people read them. Times are in the browser's zone. */

/** @param {Intl.NumberFormatOptions} [options] @returns {(value: number) => string} */
const numbers = (options) => new Intl.NumberFormat("en", options).format;
/** @param {Intl.DateTimeFormatOptions} options @returns {(time: number) => string} */
const times = (options) => new Intl.DateTimeFormat("en", { hourCycle: "h23", ...options }).format;

export const count = numbers();
export const shortCount = numbers({ notation: "compact", maximumFractionDigits: 1 });
export const percent = numbers({ style: "percent", maximumFractionDigits: 1 });

const cents = numbers({ style: "currency", currency: "USD" });
const fractions = numbers({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });
/** @param {number} amount */
export const dollars = (amount) => (amount > 0 && amount < 0.01 ? fractions : cents)(amount);

export const minute = times({ hour: "2-digit", minute: "2-digit" });
export const second = times({ timeStyle: "medium" });
export const day = times({ month: "short", day: "numeric" });
export const date = times({ dateStyle: "medium" });
export const moment = times({ dateStyle: "medium", timeStyle: "long" });

/** @param {number} amount @param {string} noun */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${power ? (size / 1024 ** power).toFixed(1) : size} ${unit}`;
}

/** @type {[string, number][]} */
const UNITS = [["day", 86400e3], ["hour", 3600e3], ["minute", 60e3]];

/** "3 hours ago", "in 2 days". @param {number} offset milliseconds from now */
export function relative(offset) {
  const unit = UNITS.find(([, size]) => Math.abs(offset) >= size);
  if (!unit) return offset > 5000 ? "within a minute" : "just now";
  const span = plural(Math.round(Math.abs(offset) / unit[1]), unit[0]);
  return offset > 0 ? `in ${span}` : `${span} ago`;
}

/** "4:05". @param {number} left milliseconds */
export function countdown(left) {
  const seconds = Math.max(0, Math.ceil(left / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** "pending_approval" becomes "Pending approval". @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
