// One scene is drawn at a time, so that the page stays light with hundreds.
const $ = id => document.getElementById(id);
const scenes = [...document.querySelectorAll('script[type="application/json"]')].map(tag => JSON.parse(tag.textContent));
const css = index => `rgb(${COLOURS[index % COLOURS.length]})`;
let scene, shown, picked, turn = 0;

async function load(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas;
}

const pixels = canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);

// Draws a picture that covers `box` of the cube.
function draw(id, picture, [top, left, bottom, right] = [0, 0, ...scene.shape]) {
  const canvas = Object.assign($(id), {width: shown.colour.width, height: shown.colour.height});
  const context = canvas.getContext("2d"), y = canvas.height / scene.shape[0], x = canvas.width / scene.shape[1];
  context.imageSmoothingEnabled = false;
  context.drawImage(picture, left * x, top * y, (right - left) * x, (bottom - top) * y);
}

function drawOverlay() {
  const image = pixels(shown.colour), {width, data} = shown.saliency, level = 255 * $("threshold").value;
  for (let i = 0; i < data.length; i += 4) {
    if (data[i] < level) continue;
    const share = [-4, 4, -4 * width, 4 * width].some(step => data[i + step] < level) ? 1 : 0.35;
    [255, 230, 0].forEach((tint, k) => image.data[i + k] += share * (tint - image.data[i + k]));
  }
  Object.assign($("overlay"), {width, height: image.height}).getContext("2d").putImageData(image, 0, 0);
  $("level").value = Number($("threshold").value).toFixed(2);
}

function svg(tag, attributes, text = "") {
  const element = document.createElementNS($("plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  $("plot").append(element);
}

function drawSpectra() {
  const lines = scene.objects.map((object, i) => ({x: scene.axis, y: object.spectrum, stroke: css(i)}));
  if (scene.background) lines.push({x: scene.coarse_axis, y: scene.background, stroke: "#777", "stroke-dasharray": "6 4"});
  if (picked) lines.push({x: scene.coarse_axis, y: picked, stroke: "#000", "stroke-width": 3, id: "picked"});
  const values = lines.flatMap(line => line.y), low = Math.min(0, ...values), high = Math.max(...values, low + 1e-30);
  const first = scene.axis[0], last = scene.axis.at(-1), label = value => Number(value.toPrecision(3));
  const X = x => 64 + 536 * (x - first) / (last - first || 1), Y = y => 258 - 246 * (y - low) / (high - low);
  $("plot").replaceChildren();
  for (let i = 0; i <= 4; i++) {
    const x = first + (last - first) * i / 4, y = low + (high - low) * i / 4;
    svg("path", {d: `M64 ${Y(y)}H600`, stroke: "#e3e6ea"});
    svg("text", {x: 58, y: Y(y) + 4, "text-anchor": "end"}, label(y));
    svg("text", {x: X(x), y: 276, "text-anchor": "middle"}, label(x));
  }
  svg("text", {x: 332, y: 296, "text-anchor": "middle"}, scene.unit);
  for (const {x, y, ...style} of lines) {
    const points = y.flatMap((value, i) => value === null ? [] : `${X(x[i])},${Y(value)}`).join(" ");
    svg("polyline", {points, fill: "none", "stroke-width": 1.5, ...style});
  }
}

function listObjects() {
  const table = $("objects");
  const add = (cells, colour) => {
    const row = table.insertRow();
    cells.forEach(text => row.insertCell().textContent = text);
    if (colour) row.cells[0].style.borderLeft = `12px solid ${colour}`;
  };
  table.replaceChildren();
  add([scene.count > scene.objects.length ? "Largest objects" : "Object", "Pixels", "Score", "Row, column"]);
  scene.objects.forEach((x, i) => add([x.id, x.area, x.score, x.at.map(Math.round).join(", ")], css(i)));
  add(["Background (dashed)", "", "", ""], "#777");
}

function pick(event) {
  const frame = event.target.getBoundingClientRect(), [top, left, bottom, right] = scene.box, {width, height, data} = shown.labels;
  const row = Math.floor((event.clientY - frame.top) / frame.height * scene.shape[0]);
  const col = Math.floor((event.clientX - frame.left) / frame.width * scene.shape[1]);
  const y = Math.floor((row + 0.5 - top) / (bottom - top) * height), x = Math.floor((col + 0.5 - left) / (right - left) * width);
  const material = x >= 0 && x < width ? data[4 * (y * width + x)] : 0;
  picked = scene.materials[material - 1];
  $("pixel").textContent = `Row ${row}, column ${col}: ${picked ? `material ${material}, the thick black line` : "no data"}.`;
  drawSpectra();
}

async function show(next) {
  const mine = ++turn;
  const images = next.error ? [] : await Promise.all([next.picture, next.saliency, next.labels, ...next.heads].map(load));
  if (mine !== turn) return;
  scene = next;
  $("name").textContent = scene.name;
  $("view").hidden = Boolean(scene.error);
  $("facts").textContent = scene.error || `${scene.shape.join(" × ")}, ${scene.count} object${scene.count === 1 ? "" : "s"}`;
  if (scene.error) return;
  const [colour, saliency, labels, ...heads] = images;
  shown = {colour, saliency: pixels(saliency), labels: pixels(labels)};
  picked = null;
  const tinted = pixels(labels);
  for (let i = 0; i < tinted.data.length; i += 4) tinted.data.set(COLOURS[tinted.data[i] - 1] || [0, 0, 0], i);
  labels.getContext("2d").putImageData(tinted, 0, 0);
  draw("colour", colour);
  draw("saliency", saliency);
  draw("materials", labels, scene.box);
  for (const i of [0, 1]) {
    $(`head${i}`).parentNode.hidden = !heads[i];
    if (heads[i]) draw(`head${i}`, heads[i], scene.box);
  }
  $("pictures").className = colour.width > 2.5 * colour.height ? "wide" : "";
  $("title").textContent = scene.title;
  $("pixel").textContent = "Click a pixel in any picture for its material's spectrum.";
  drawOverlay();
  drawSpectra();
  listObjects();
}

function listScenes() {
  const wanted = $("filter").value.toLowerCase();
  const options = scenes.map((x, i) => new Option(`${x.name} (${x.error ? "failed" : x.count})`, i));
  $("scenes").replaceChildren(...options.filter(option => option.text.toLowerCase().includes(wanted)));
}

$("filter").oninput = listScenes;
$("scenes").onchange = () => show(scenes[$("scenes").value]);
$("threshold").oninput = drawOverlay;
document.querySelectorAll("canvas").forEach(canvas => canvas.onclick = pick);
listScenes();
const start = Math.max(0, scenes.findIndex(x => !x.error));
$("scenes").selectedIndex = start;
$("threshold").value = scenes[start].threshold ?? 0.5;
show(scenes[start]);
