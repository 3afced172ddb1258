/** Numbers and names as the page shows them. */

// Creating a formatter costs far more than using it.
const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const percentFormat = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

export const formatNumber = numberFormat.format;
export const formatPercent = percentFormat.format;

/** Round down, so that a balance just under its bound never appears to meet it. @param {number} balance */
export function formatBalance(balance) {
  return (Math.floor(balance * 100 + 1e-9) / 100).toFixed(2);
}

/** @param {number} count @param {string} singular @param {string} [plural] */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

/** @param {string | undefined} name */
export function formatClusterName(name = "") {
  return /^\d+$/.test(name) ? `Group ${name}` : name;
}

/** @param {string} text */
export function capitalizeText(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Remove letter case and accents, for searching. @param {string} text */
export function normalizeText(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
}

const CONTROL_NAMES = new Map([
  ["--balance-mean", "“Balance this number”"],
  ["--categorical", "“Group by this code”"],
  ["--choice", "“Choice of a person”"],
  ["--decimal", "“Decimal mark” under Reading options"],
  ["--delimiter", "“Separator” under Reading options"],
  ["--encoding", "“Text encoding” under Reading options"],
  ["--group", "“Balance this attribute”"],
  ["--header", "“First row: Names the columns”"],
  ["--id", "“Id or unique name”"],
  ["--ignore", "“Ignore”"],
  ["--missing", "under Reading options"],
  ["--no-header", "“First row: Is data”"],
  ["--nodes", "“The list of people”"],
  ["--skip-rows", "“Rows above the header” under Reading options"],
  ["--source", "“Link from”"],
  ["--target", "“Link to”"],
  ["--unweighted", "“Every link is equally strong”"],
  ["--weight", "“Link strength”"],
]);

/** Replace the command's options in a message by the page's controls. @param {string} message */
export function formatMessage(message) {
  return message.replace(/(?<=^|[ (])--[a-z-]+/g, (option) => CONTROL_NAMES.get(option) ?? option);
}
