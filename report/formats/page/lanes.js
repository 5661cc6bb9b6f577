// One warp at one instruction: its lanes on sectors, on banks, or at a branch.

const LANES = range(WARP_SIZE);
const SECTOR_BYTES = 32;
const BANK_BYTES = 4;
const MARGIN = 56; // for the rows' names
const LANES_END = 30; // the bottom of the row of lanes
const MEMORY_TOP = 78;

function laneGrid(width, spare = 0) {
  const step = Math.min(24, (width - MARGIN - spare) / WARP_SIZE);
  return { step, gap: step > 12 ? 2 : 1, width: step * WARP_SIZE, x: (index) => MARGIN + index * step };
}

function numbering(grid, y) {
  const every = grid.step > 16 ? 4 : 8;
  return LANES.filter((i) => i % every === 0 || i === WARP_SIZE - 1)
    .map((i) => caption(grid.x(i) + (grid.step - grid.gap) / 2, y, i, "middle"));
}

// The row of lanes, and a thread from each to where `target` says that its address lies.
function laneRow(grid, offsets, target) {
  const middle = (LANES_END + MEMORY_TOP) / 2;
  return [caption(0, LANES_END - 3, "lanes"), numbering(grid, 11), offsets.map((offset, lane) => {
    const from = grid.x(lane) + (grid.step - grid.gap) / 2;
    const isIdle = offset === null;
    return [
      box(isIdle ? "idle" : "useful", grid.x(lane), LANES_END - 14, grid.step - grid.gap, 14,
        `lane ${lane}: ${isIdle ? "not active" : `byte +${number(offset)}`}`),
      !isIdle && shape("path", {
        class: "thread",
        d: `M${from} ${LANES_END}C${from} ${middle} ${target(offset)} ${middle} ${target(offset)} ${MEMORY_TOP}`,
      }),
    ];
  })];
}

function sectorPicture({ offsets, bytes, actual, ideal }) {
  const used = [...new Set(offsets.filter((offset) => offset !== null))];
  const sectorOf = (offset) => Math.floor(offset / SECTOR_BYTES);
  const sectors = [...new Set(used.map(sectorOf))].sort((a, b) => a - b);
  const isAfterGap = (i) => i > 0 && sectors[i] !== sectors[i - 1] + 1;
  const gaps = range(sectors.length).filter(isAfterGap).length;
  const draw = (width) => {
    const GAP = 0.3; // of a sector's width, for memory that is skipped
    const grid = laneGrid(width);
    const step = grid.width / Math.max(sectors.length + GAP * gaps, 4);
    const starts = new Map();
    sectors.reduce((x, sector, i) => starts.set(sector, x + isAfterGap(i) * GAP * step).get(sector) + step, MARGIN);
    const byteWidth = (step - grid.gap) / SECTOR_BYTES;
    const at = (offset) => starts.get(sectorOf(offset)) + (offset % SECTOR_BYTES) * byteWidth;
    return { height: MEMORY_TOP + 42, shapes: [
      laneRow(grid, offsets, (offset) => at(offset) + (bytes * byteWidth) / 2),
      caption(0, MEMORY_TOP + 17, "sectors"),
      sectors.map((sector) => box("unused", starts.get(sector), MEMORY_TOP, step - grid.gap, 26, `sector +${number(sector)}`)),
      used.map((offset) => box("useful", at(offset), MEMORY_TOP, Math.max(1.5, bytes * byteWidth), 26)),
      caption(MARGIN, MEMORY_TOP + 39, "0"),
      caption(starts.get(sectors.at(-1)) + step, MEMORY_TOP + 39, `+${size((sectors.at(-1) + 1) * SECTOR_BYTES)}`, "end"),
    ] };
  };
  const text = `uses ${size(used.length * bytes)}, but moves ${counted(actual, "sector")} of 32 B where ${ideal} would do`;
  return { text, draw, keys: [["useful", "bytes used"], ["unused", "bytes moved for nothing"]] };
}

// The passes through the banks. A wide access is served for a part of the warp at a time.
function passesOf({ offsets, bytes, ideal }) {
  const elementBytes = Math.max(bytes, BANK_BYTES);
  const perRow = (WARP_SIZE * BANK_BYTES) / elementBytes;
  const parts = (lanes) => [...groupBy(LANES.filter((lane) => offsets[lane] !== null), (lane) => Math.floor(lane / lanes)).values()];
  return (parts(perRow).length > ideal ? parts(2 * perRow) : parts(perRow)).flatMap((lanes) => {
    const sharers = groupBy(lanes, (lane) => Math.floor(offsets[lane] / elementBytes));
    const queues = [...groupBy(sharers.keys(), (index) => index % perRow).values()];
    return range(Math.max(...queues.map((queue) => queue.length))).map((depth) => ({
      isExtra: depth > 0,
      words: queues.filter((queue) => depth < queue.length).map((queue) => ({
        bank: ((queue[depth] % perRow) * elementBytes) / BANK_BYTES,
        banks: elementBytes / BANK_BYTES,
        lanes: sharers.get(queue[depth]),
      })),
    }));
  });
}

function bankPicture(example) {
  const passes = passesOf(example);
  const draw = (width) => {
    const grid = laneGrid(width);
    const rowHeight = Math.max(4, Math.min(16, Math.floor(128 / passes.length)));
    const y = (pass) => MEMORY_TOP + pass * rowHeight;
    const bankOf = (offset) => Math.floor(offset / BANK_BYTES) % WARP_SIZE;
    return { height: y(passes.length) + 16, shapes: [
      laneRow(grid, example.offsets, (offset) => grid.x(bankOf(offset)) + (grid.step - grid.gap) / 2),
      LANES.map((bank) => box("idle", grid.x(bank), MEMORY_TOP, grid.step - grid.gap, passes.length * rowHeight - 1)),
      passes.map(({ isExtra, words }, pass) => words.map(({ bank, banks, lanes }) =>
        box(isExtra ? "waste" : "useful", grid.x(bank), y(pass), banks * grid.step - grid.gap, rowHeight - 1,
          `pass ${pass + 1}, bank ${bank}: lane ${lanes.join(", ")}`))),
      caption(0, MEMORY_TOP + 10, "pass 1"),
      passes.length > 1 && caption(0, y(passes.length) - 3, `pass ${passes.length}`),
      caption(0, y(passes.length) + 13, "banks"),
      numbering(grid, y(passes.length) + 13),
    ] };
  };
  const text = `takes ${counted(example.actual, "pass", "passes")} where ${example.ideal} would do, since a bank serves one word in each`;
  return { text, draw, keys: [["useful", "served at once"], ["waste", "queues for its bank"], ["idle", "bank idle"]] };
}

function branchPicture({ splits }) {
  const ROW = 15;
  const has = (mask, lane) => (mask >>> lane) & 1;
  const lanesIn = (mask) => LANES.filter((lane) => has(mask, lane)).length;
  const draw = (width) => {
    const grid = laneGrid(width, 44);
    return { height: 16 + splits.length * ROW, shapes: [caption(0, 11, "lanes"), numbering(grid, 11), splits.map(({ active, taken }, row) => {
      const y = 16 + row * ROW;
      return [
        caption(0, y + 10, `split ${row + 1}`),
        LANES.map((lane) => box(has(taken, lane) ? "waste" : has(active, lane) ? "useful" : "idle", grid.x(lane), y, grid.step - grid.gap, ROW - 2)),
        caption(grid.x(WARP_SIZE) + 4, y + 10, `${lanesIn(active & ~taken)} : ${lanesIn(taken)}`),
      ];
    })] };
  };
  const text = `splits here, and each side waits while the other runs${splits.length > 1 ? `; these are its first ${splits.length} splits` : ""}`;
  const hasIdle = splits.some(({ active }) => lanesIn(active) < WARP_SIZE);
  return { text, draw, keys: [["useful", "one side"], ["waste", "the other side"], hasIdle && ["idle", "not at this branch"]] };
}

function lanePicture(example) {
  const kind = example.splits ? branchPicture : example.space === "shared" ? bankPicture : sectorPicture;
  const { text, draw, keys } = kind(example);
  const description = `Warp ${example.warp} of block ${number(example.block)} ${text}.`;
  return element("figure", "", element("figcaption", "", description), plot(description, draw), legend(keys));
}

// Without addresses: what was counted beside what would do.
function countBars(evidence) {
  const unit = ["sectors", "wavefronts"].find((name) => name in evidence && `ideal_${name}` in evidence);
  const rows = unit
    ? [[unit, evidence[unit]], [evidence.estimated ? "would do, estimated" : "would do", evidence[`ideal_${unit}`]]]
    : "active_threads" in evidence && [["active threads", evidence.active_threads], ["a full warp", WARP_SIZE]];
  return rows && element("div", "bars", rows.map(([label, value], index) => {
    const bar = element("div", index ? "bar useful" : "bar waste");
    bar.style.width = percent(value / Math.max(rows[0][1], rows[1][1]));
    return [element("span", "muted", label), bar, element("span", "", number(value))];
  }));
}
