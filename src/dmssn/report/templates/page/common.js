// What all parts of the page share. Users' text is only ever set as text.
const $ = (id) => document.getElementById(id);
const OUTLINE = "#ffe600";
const SELECTED = "#00e5ff";
const UNKNOWN = "#d0d0d0";
const NAME_COLOURS = [OUTLINE, "#ff6ec7", "#5dff6e", "#ff9633", "#b18cff", "#ff5555", "#66b3ff", "#ffffff"];
const CURVE_COLOURS = ["#1d5fbf", "#d9480f", "#2b8a3e", "#9c36b5", "#c2255c", "#0b7285", "#a07400"];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function linkTo(scene, object) {
  return "#" + new URLSearchParams(object ? { scene, object } : { scene });
}

// A stored ring is a first corner and then steps, in half pixels. A pixel's centre has whole coordinates.
function corners(ring) {
  const points = [];
  for (let i = 0, x = 0, y = 0; i < ring.length; i += 2) {
    x += ring[i] / 2;
    y += ring[i + 1] / 2;
    points.push([x, y]);
  }
  return points;
}

function outlinePath(scene, object) {
  const path = new Path2D();
  for (const ring of scene.outlines[object.id] ?? []) {
    corners(ring).forEach(([x, y], i) => (i ? path.lineTo(x, y) : path.moveTo(x, y)));
    path.closePath();
  }
  return path;
}

// Each name has a colour, by its place among the names of all scenes.
const names = [];
function colourOf(label) {
  if (label == null) return OUTLINE;
  if (label === "unknown") return UNKNOWN;
  if (!names.includes(label)) names.push(label);
  return NAME_COLOURS[names.indexOf(label) % NAME_COLOURS.length];
}
