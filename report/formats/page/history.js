// The course of one process: the timeline of its streams, and its device memory.

const SPAN_KINDS = [["kernel", "kernel"], ["copy", "copy"], ["other", "fill or other work"], ["wait", "host waits"], ["memory", "allocation or free"]];
const STALL_RULES = new Set(["sync-in-loop", "default-stream", "copy-in-loop", "blocking-copy", "pageable-async-copy", "alloc-in-loop", "gpu-idle"]);
const TRACK = 26;
const MOST_ZOOM = 256;

// Links to what a picture marks, for those who cannot point at it.
function markList(findings) {
  const MOST = 8;
  const unique = [...new Set(findings.filter(Boolean))];
  return unique.length > 0 && element("ul", "marks",
    unique.slice(0, MOST).map((finding) => element("li", "", findingLink(finding), " ", element("code", "muted", place(finding.location, true)))),
    unique.length > MOST && element("li", "muted", `and ${number(unique.length - MOST)} more`));
}

function leadsTo(node, finding) {
  if (finding) node.addEventListener("click", () => { location.hash = finding.fingerprint; followHash(); });
  return withAttributes(node, { "data-finding": finding?.fingerprint });
}

function axis(extent, x, y, width, format) {
  return ticks(extent, width / 90).map((value) => [
    gridLine(x(value), 0, x(value), y),
    x(extent) - x(value) > 24 && caption(x(value) + (value ? 0 : 1), y + 13, format(value), value ? "middle" : "start"),
  ]);
}

// That all work is on the default stream is a note about the program, and no stall.
function stallAt({ location: where }) {
  return where && findingsAt(where).find((finding) => STALL_RULES.has(finding.rule) && finding.evidence.other_streams !== 0);
}

function spanShapes(history, stalls, [row, kind, start, length, busy, count, index], scale) {
  const subject = history.subjects[index] ?? { name: SPAN_KINDS[kind][1] };
  const stall = stalls[index];
  const width = Math.max(length * scale - (history.is_timed || count > 1 ? 0 : 1), 1);
  const tip = [
    count > 1 ? `${number(count)} merged, such as ${subject.name}` : subject.name,
    subject.location && place(subject.location, true),
    history.is_timed ? time(busy) : `call ${number(start + 1)}`,
    stall?.rule,
  ].filter(Boolean).join(", ");
  const node = box(stall ? "stall" : SPAN_KINDS[kind][0], start * scale, row * TRACK + 4, width, TRACK - 8, tip);
  if (history.is_timed && busy < length) node.setAttribute("fill-opacity", 0.35 + (0.65 * busy) / length);
  const letters = Math.floor((width - 6) / 6.6);
  const name = subject.name.replace(/^cuda(?=[A-Z])/, "");
  return {
    band: stall && box("stall band", start * scale, 0, width, history.rows.length * TRACK),
    shapes: [leadsTo(node, stall), letters >= Math.min(name.length, 9) && caption(start * scale + 4, row * TRACK + 16.5,
      name.length > letters ? `${name.slice(0, letters - 1)}\u2026` : name, "start", stall || kind ? "inside" : "inside on-kernel")],
  };
}

function timelinePanel(history, device) {
  const stalls = history.subjects.map(stallAt);
  const extent = Math.max(1, history.is_timed ? history.extent : history.calls);
  const height = history.rows.length * TRACK;
  let zoom = 1;
  history.spans.sort((a, b) => a[1] - b[1]); // waits lie on top
  const picture = scrollable(plot("The work of each stream, and the host's waits", (room) => {
    const width = room * zoom;
    const spans = history.spans.map((span) => spanShapes(history, stalls, span, width / extent));
    return { width, height: height + 18, shapes: [
      axis(extent, (value) => (value * width) / extent, height, width, history.is_timed ? time : number),
      spans.map(({ band }) => band),
      spans.map(({ shapes }) => shapes),
    ] };
  }));
  picture.classList.add("scroll");

  function zoomBy(factor) {
    const next = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
    const middle = picture.scrollLeft && (picture.scrollLeft + picture.clientWidth / 2) * (next / zoom) - picture.clientWidth / 2;
    zoom = next;
    picture.draw();
    picture.scrollLeft = middle;
  }

  const kinds = new Set(history.spans.filter((span) => !stalls[span[6]]).map((span) => span[1]));
  const meaning = history.is_timed ? `In time, measured on ${deviceName(device)}.`
    : `In the order of the ${counted(history.calls, "call")}, not in time: ${device?.kind === "cpu" ? "the CPU device gives no times" : "--measure timeline gives times"}.`;
  return element("div", "panel padded",
    element("div", "toolbar", element("p", "", meaning, history.spans.some((span) => span[5] > 1) && " Neighbours are merged."),
      button("", () => zoomBy(1 / 4), "Zoom out"), button("", () => zoomBy(4), "Zoom in")),
    element("div", "tracks", element("ol", "", history.rows.map((name) => element("li", "", name))), picture),
    legend([...SPAN_KINDS.filter((_, kind) => kinds.has(kind)), stalls.some(Boolean) && ["stall", "stall"]]),
    markList(stalls));
}

function memoryPanel({ memory, calls }, process) {
  const HEIGHT = 150;
  const LEFT = 72;
  const peak = Math.max(...memory.peaks, ...memory.left);
  const left = memory.left.at(-1);
  const leaks = memory.leaks.map((leak) => ({ ...leak, finding: findingsAt(leak.location).find(({ rule }) => rule === "memory-leak") }));
  const leftLabel = process?.exit_status === undefined ? "live when the trace ends" : "never freed";
  const description = `The peak is ${size(peak)}${left ? `, and ${size(left)} is ${leftLabel}` : ""}. In the order of the calls, with managed memory.`;
  const picture = plot(description, (width) => {
    const x = (call) => LEFT + (Math.min(call, calls) / calls) * (width - LEFT - 1);
    const y = (bytes) => HEIGHT - (bytes / peak) * (HEIGHT - 8);
    const steps = (values) => `M${LEFT} ${HEIGHT}${values.map((bytes, i) => `V${y(bytes)}H${x((i + 1) * memory.calls_per_column)}`).join("")}`;
    const area = (className, values) => [
      shape("path", { class: `area ${className}`, d: `${steps(values)}V${HEIGHT}Z` }),
      shape("path", { class: `edge ${className}`, d: steps(values) }),
    ];
    const mark = ({ call, bytes, location: where, finding }) => leadsTo(shape("circle",
      { class: "waste", r: 5, cx: x(call - 1), cy: y(memory.left[Math.floor((call - 1) / memory.calls_per_column)] ?? left) },
      shape("title", {}, `${size(bytes)} from ${place(where, true)}`)), finding);
    return { height: HEIGHT + 18, shapes: [
      axis(calls, x, HEIGHT, width - LEFT, number),
      [0, peak / 2, peak].map((bytes) => [gridLine(LEFT, y(bytes), width, y(bytes)), caption(LEFT - 8, y(bytes) + 4, size(Math.round(bytes)), "end")]),
      area("useful", memory.peaks),
      left > 0 && area("waste", memory.left),
      leaks.filter(({ finding }) => finding).map(mark),
    ] };
  });
  return element("div", "panel padded", element("div", "toolbar", element("p", "", description)), picture,
    legend([["useful", "allocated"], left > 0 && ["waste", leftLabel]]), markList(leaks.map(({ finding }) => finding)));
}

function showHistories() {
  const histories = pictures.histories ?? [];
  const processOf = (history) => report.run.processes[history.process];
  const timeline = element("div");
  const memory = element("div");

  function choose(history) {
    const process = processOf(history);
    fill(timeline, timelinePanel(history, process?.device ?? report.run.device));
    fill(memory, history.memory ? memoryPanel(history, process) : element("p", "muted", "This process allocated none."));
  }

  const chooser = withAttributes(element("select", "", histories.map((history, index) =>
    option(index, processName(processOf(history))))), { "aria-label": "Process" });
  chooser.addEventListener("change", () => {
    choose(histories[chooser.value]);
    [timeline, memory].forEach(drawPlots);
  });
  if (!histories.length) return;
  choose(histories[0]);
  const others = report.run.processes.length > histories.length && element("p", "", "Only the processes with most calls are drawn.");
  if (histories.some(({ spans }) => spans.length)) showSection("timeline", histories.length > 1 && element("div", "toolbar", chooser, others), timeline);
  if (histories.some((history) => history.memory)) showSection("memory", memory);
}
