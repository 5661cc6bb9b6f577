// The report's data, and its values in words.

// pool.h describes the form.
function unpack(pool) {
  const values = [];
  for (const entry of pool) {
    if (!Array.isArray(entry)) {
      values.push(entry);
      continue;
    }
    const [keys, ...members] = entry.map((index) => values[index]);
    values.push(keys ? Object.fromEntries(keys.map((key, i) => [key, members[i]])) : members);
  }
  return values.at(-1);
}

const byId = (id) => document.getElementById(id);
const report = unpack(JSON.parse(byId("report").textContent));
const pictures = JSON.parse(byId("pictures").textContent);
const SEVERITIES = ["error", "warning", "note"];
const WARP_SIZE = 32;

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const number = (value) => NUMBERS.format(value);
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const commandLine = (words) => words.map((w) => (/^[^\s"']+$/.test(w) ? w : JSON.stringify(w))).join(" ");

function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
  return `${number(Math.round(value * 10) / 10)} ${units[unit]}`;
}
const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "\u00b5s", "ms", "s"]);
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

function deviceName(device) {
  if (!device) return "an unknown device";
  return device.kind === "cpu" ? "the CPU device" : device.name ?? "NVIDIA's runtime";
}

function place(location, isBrief) {
  const path = location.file ?? location.module;
  if (path === undefined) return location.function ?? "unknown location";
  const shown = isBrief ? path.split("/").pop() : path;
  return location.file === undefined ? `${shown}+0x${location.offset.toString(16)}` : `${shown}:${location.line}`;
}

// A long name loses its innermost template arguments first.
function briefName(name) {
  const MOST = 70;
  let brief = name.replaceAll("(anonymous namespace)::", "");
  for (let before; brief.length > MOST && brief !== before;) {
    before = brief;
    brief = brief.replace(/<[^<>]*>/g, "\u2039\u203a");
  }
  return brief.replaceAll("\u2039\u203a", "<\u2026>");
}

function ranksText(ranks) {
  const runs = [];
  for (const rank of ranks) {
    if (runs.at(-1)?.[1] === rank - 1) runs.at(-1)[1] = rank;
    else runs.push([rank, rank]);
  }
  const text = runs.map(([first, last]) => (first === last ? first : `${first}\u2013${last}`)).join(", ");
  return `${ranks.length === 1 ? "rank" : "ranks"} ${text}`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else if (key !== undefined) groups.set(key, [item]);
  }
  return groups;
}

const findingsByPlace = groupBy(report.findings, (finding) => place(finding.location));
const findingsByKernel = groupBy(report.findings, (finding) => finding.kernel);
const findingsAt = (location) => findingsByPlace.get(place(location)) ?? [];
const findingWith = (fingerprint) => report.findings.find((finding) => finding.fingerprint === fingerprint);
