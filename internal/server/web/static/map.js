// The pool as a map: a canvas for each shape, and a cell for each node in order of MAC.
// A page of 20,000 elements would be too slow to redraw.
import { $, count, el, show } from "./dom.js";

const hues = [258, 180, 305, 135, 345, 220, 280, 155];
const [grey, amber, red] = ["#8793a5", "#d9920a", "#e0443a"];
const slots = new Map();

// Colours are handed out in turn, so that the first tenancies differ the most. Amber and red are Quarantine's.
export function colourOf(tenancy) {
  if (!slots.has(tenancy)) slots.set(tenancy, slots.size);
  const slot = slots.get(tenancy);
  const round = Math.floor(slot / hues.length);
  return `oklch(${[60, 76, 46][(round + (slot % hues.length >= 5)) % 3]}% 0.14 ${hues[slot % hues.length] + ((round * 7) % 15)})`;
}

// Every state has its own mark, so that colour only tells tenancies apart.
const states = {
  leased: { label: "Leased", fill: true },
  leaving: { label: "Leaving", mark: [0, 0.5, 1, 0.5] },
  available: { label: "Available", colour: grey },
  new: { label: "Not enrolled", colour: grey, mark: [0, 1, 1, 0] },
  wiping: { label: "Being wiped", colour: amber, mark: [0, 0, 1, 1] },
  failed: { label: "Failed", colour: red, mark: [0, 0, 1, 1, 0, 1, 1, 0] },
};

function paint(pen, x, y, size, state, colour) {
  const { fill, mark = [], colour: own } = states[state] ?? states.new;
  pen.fillStyle = pen.strokeStyle = own ?? colour;
  if (size < 9) {
    // Too small for a mark.
    const alpha = pen.globalAlpha;
    pen.globalAlpha *= { available: 0.3, leaving: 0.5 }[state] ?? 1;
    pen.fillRect(x, y, size, size);
    pen.globalAlpha = alpha;
    return;
  }
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.roundRect(x + 1, y + 1, size - 2, size - 2, size / 6);
  const at = (origin, fraction) => origin + size * (0.28 + 0.44 * fraction);
  for (let i = 0; i < mark.length; i += 4) {
    pen.moveTo(at(x, mark[i]), at(y, mark[i + 1]));
    pen.lineTo(at(x, mark[i + 2]), at(y, mark[i + 3]));
  }
  if (fill) pen.fill();
  pen.stroke();
}

// Sizes and clears a canvas.
function penOf(canvas, width, height) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

class Grid {
  nodes = [];
  cursor = 0;
  heading = el("h3");
  canvas = el("canvas", {
    tabIndex: 0,
    role: "application",
    onpointermove: (event) => this.point(this.under(event)),
    onclick: (event) => this.choose(this.under(event)),
    onkeydown: (event) => this.press(event),
    onfocus: () => this.draw(),
    onblur: () => this.draw(),
  });

  under({ offsetX, offsetY }) {
    return Math.floor(offsetY / this.pitch) * this.columns + Math.min(Math.floor(offsetX / this.pitch), this.columns - 1);
  }

  point(index) {
    if (!this.nodes[index]) return;
    const { mac, group } = this.nodes[index];
    show($("node"), el("code", {}, mac), ` · ${group.shape} · ${group.tenancy} · ${group.state}`, group.reason && `: ${group.reason}`);
  }

  // Filters the list of tenancies by the node's, or clears the filter.
  choose(index) {
    const group = this.nodes[index]?.group;
    const inTenancy = group && !states[group.state]?.colour;
    $("filter").value = inTenancy && $("filter").value !== group.tenancy ? group.tenancy : "";
    $("filter").dispatchEvent(new Event("input"));
  }

  press(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (this.nodes[this.cursor + step]) this.cursor += step;
    this.point(this.cursor);
    if (step === 0) this.choose(this.cursor);
    else this.draw();
  }

  draw() {
    const { nodes, pitch, columns, canvas } = this;
    const pen = penOf(canvas, Math.min(columns, nodes.length) * pitch, Math.ceil(nodes.length / columns) * pitch);
    const size = pitch - Math.max(1, Math.round(pitch / 8));
    const corner = (i) => [(i % columns) * pitch, Math.floor(i / columns) * pitch];
    nodes.forEach(({ group }, i) => {
      pen.globalAlpha = this.lit(group.tenancy) ? 1 : 0.2;
      paint(pen, ...corner(i), size, group.state, group.colour);
    });
    if (canvas.matches(":focus-visible")) {
      Object.assign(pen, { globalAlpha: 1, lineWidth: 2, strokeStyle: getComputedStyle(canvas).color });
      pen.strokeRect(...corner(this.cursor), size, size);
    }
  }
}

const grids = new Map();

function byShape(groups) {
  const shapes = new Map();
  for (const group of groups) {
    if (!states[group.state]?.colour) group.colour = colourOf(group.tenancy);
    if (!shapes.has(group.shape)) shapes.set(group.shape, []);
    for (const mac of group.macs) shapes.get(group.shape).push({ mac, group });
  }
  return new Map([...shapes].sort(([a], [b]) => a.localeCompare(b)));
}

// lit says which tenancies stand out.
export function showMap(groups, lit) {
  const shapes = byShape(groups);
  const width = $("map").clientWidth;
  const total = groups.reduce((sum, group) => sum + group.macs.length, 0);
  // Large cells come in rows that are a multiple of four long, which are easier to count.
  const fewest = 4 * Math.max(1, Math.ceil(width / 120));
  const fitting = Math.max(4, Math.floor(Math.sqrt((width * 420) / total)));
  const columns = Math.max(fewest, Math.floor(width / fitting));
  const pitch = Math.max(4, Math.floor(width / columns));
  const parts = [];
  for (const [shape, nodes] of shapes) {
    if (!grids.has(shape)) grids.set(shape, new Grid());
    const grid = Object.assign(grids.get(shape), { nodes, pitch, lit, columns });
    nodes.sort((a, b) => (a.mac < b.mac ? -1 : 1));
    const summary = `${count(nodes.length, "node")}, ${nodes.filter((n) => n.group.state === "available").length.toLocaleString("en")} available`;
    show(grid.heading, shape, el("span", { className: "muted" }, ` ${summary}`));
    grid.canvas.ariaLabel = `Map of the shape ${shape}: ${summary}`;
    grid.draw();
    parts.push(grid.heading, grid.canvas);
  }
  // Putting a canvas back would take the focus from it.
  if (parts.length !== $("map").children.length || parts.some((part, i) => part !== $("map").children[i])) $("map").replaceChildren(...parts);
}

export function showLegend() {
  $("legend").replaceChildren(...Object.entries(states).map(([state, { label }]) => {
    const canvas = el("canvas", { ariaHidden: "true" });
    paint(penOf(canvas, 16, 16), 0, 0, 16, state, `oklch(60% 0.14 ${hues[0]})`);
    return el("li", {}, canvas, label);
  }));
}
