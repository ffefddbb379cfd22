// One scene's picture, to zoom and pan, with every object's outline and id. x is the column and y the row.
const picture = (() => {
  const MOST_IDS = 500; // with more objects in view their ids would hide them
  const CLICK_SLACK = 4; // screen pixels that a pointer may move in a click
  const plot = $("picture");
  const tester = make("canvas").getContext("2d");
  const state = { shape: null, scene: null, base: null, detail: null, selected: [], marks: [], drawing: false };
  let view = null; // the middle, and the screen pixels for each of the scene's
  let traces = [];
  const events = { click() {}, stroke() {}, moved() {} };

  function ranges() {
    const [across, down] = [plot.clientWidth / view.zoom / 2, plot.clientHeight / view.zoom / 2];
    return { left: view.x - across, right: view.x + across, top: view.y - down, bottom: view.y + down };
  }

  function lines(objects, colour, width) {
    const [x, y] = [[], []];
    for (const object of objects) {
      for (const points of (state.scene.outlines[object.id] ?? []).map(corners)) {
        for (const point of [...points, points[0], [null, null]]) {
          x.push(point[0]);
          y.push(point[1]);
        }
      }
    }
    return { x, y, mode: "lines", line: { color: colour, width, simplify: false }, hoverinfo: "skip" };
  }

  function ids(box) {
    const within = (o) => o.col > box.left && o.col < box.right && o.row > box.top && o.row < box.bottom;
    const visible = state.scene.objects.filter(within);
    const shown = visible.length > MOST_IDS ? [] : visible;
    // A small object's id stands above it.
    const small = (o) => Math.min(o.right - o.left, o.bottom - o.top) * view.zoom < 22;
    return {
      x: shown.map((o) => o.col),
      y: shown.map((o) => (small(o) ? o.top - 8 / view.zoom : o.row)),
      text: shown.map((o) => String(o.id)),
      mode: "text",
      textfont: { color: "#fff", size: 12, shadow: "0 0 2px #000, 0 0 2px #000, 0 0 3px #000" },
      hoverinfo: "skip",
    };
  }

  function layer(image, [top, left, bottom, right]) {
    const place = { x: left - 0.5, y: top - 0.5, sizex: right - left, sizey: bottom - top };
    return { source: image, xref: "x", yref: "y", sizing: "stretch", layer: "below", ...place };
  }

  async function render() {
    if (!view || !plot.clientWidth) return;
    const { scene, shape, base, detail } = state;
    const box = ranges();
    const whole = [0, 0, shape[0], shape[1]];
    const images = [base && layer(base, whole), detail && layer(detail.image, detail.window)].filter(Boolean);
    const data = [];
    if (scene && $("show-outlines").checked) {
      const chosen = scene.objects.filter((object) => state.selected.includes(object.id));
      data.push(...traces, lines(chosen, SELECTED, 3), ids(box));
    }
    const marker = { symbol: "cross", size: 11, color: state.marks.map((m) => m.colour), line: { color: "#fff", width: 1.5 } };
    data.push({ x: state.marks.map((m) => m.col), y: state.marks.map((m) => m.row), mode: "markers", marker, hoverinfo: "skip" });
    const layout = {
      width: plot.clientWidth,
      height: plot.clientHeight,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      xaxis: { visible: false, range: [box.left, box.right] },
      yaxis: { visible: false, range: [box.bottom, box.top] },
      images: scene && $("show-saliency").checked ? [layer(scene.saliency, whole)] : images,
      dragmode: state.drawing ? false : "pan",
      hovermode: false,
      showlegend: false,
      paper_bgcolor: "#20242b",
      plot_bgcolor: "#20242b",
    };
    const first = !plot.data;
    await Plotly.react(plot, data, layout, { scrollZoom: true, displayModeBar: false, doubleClick: false });
    if (first) plot.on("plotly_relayout", followPlot);
  }

  function look(next) {
    view = next;
    render();
    events.moved();
  }

  function followPlot() {
    const [[left, right], [bottom, top]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
    look({ x: (left + right) / 2, y: (top + bottom) / 2, zoom: plot.clientWidth / (right - left) });
  }

  function frame({ top, left, bottom, right }, share) {
    const zoom = share * Math.min(plot.clientWidth / (right - left), plot.clientHeight / (bottom - top));
    look({ x: (left + right - 1) / 2, y: (top + bottom - 1) / 2, zoom });
  }

  function pixelAt(event) {
    const [screen, box] = [plot.getBoundingClientRect(), ranges()];
    const [down, across] = [event.clientY - screen.top, event.clientX - screen.left];
    return [Math.round(box.top + down / view.zoom), Math.round(box.left + across / view.zoom)];
  }

  // Plotly covers the page while a button is down, so the rest of a gesture is followed on the window.
  plot.addEventListener("pointerdown", (down) => {
    if (down.button || !view) return;
    const [points, trail, screen] = [[], [], plot.getBoundingClientRect()];
    const gesture = new AbortController();
    const follow = (event) => {
      if (!state.drawing) return;
      points.push(pixelAt(event));
      trail.push(`${event.clientX - screen.left},${event.clientY - screen.top}`);
      $("stroke").firstChild.setAttribute("points", [trail[0], ...trail].join(" "));
      $("stroke").style.strokeWidth = Math.max(2, (2 * state.drawing.radius() + 1) * view.zoom);
    };
    const end = async (up) => {
      gesture.abort();
      if (points.length) await events.stroke(points);
      else if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < CLICK_SLACK) events.click(pixelAt(down), up);
      $("stroke").firstChild.setAttribute("points", "");
    };
    follow(down);
    addEventListener("pointermove", follow, { signal: gesture.signal });
    addEventListener("pointerup", end, { signal: gesture.signal });
  });
  for (const id of ["show-outlines", "show-saliency"]) $(id).addEventListener("input", render);
  new ResizeObserver(render).observe($("stage"));

  return {
    events,
    state,
    ranges,
    set(changes) {
      Object.assign(state, changes);
      if (changes.scene) {
        const groups = Map.groupBy(changes.scene.objects, (object) => colourOf(object.label));
        traces = [...groups].map(([colour, objects]) => lines(objects, colour, 1.5));
      }
      return render();
    },
    fit() {
      frame({ top: 0, left: 0, bottom: state.shape[0], right: state.shape[1] }, 0.98);
    },
    zoomBy(factor) {
      look({ ...view, zoom: view.zoom * factor });
    },
    // Brings an object into view, and enlarges one that is too small to see.
    reveal(object) {
      const box = ranges();
      const size = Math.max(object.right - object.left, object.bottom - object.top);
      const inside = object.left >= box.left && object.right - 1 <= box.right && object.top >= box.top && object.bottom - 1 <= box.bottom;
      if (size * view.zoom < 16) look({ x: object.col, y: object.row, zoom: Math.min(12, 60 / size) });
      else if (!inside) look({ x: object.col, y: object.row, zoom: Math.min(view.zoom, (0.9 * plot.clientHeight) / size) });
    },
    objectAt([row, col]) {
      const near = (o) => row >= o.top && row < o.bottom && col >= o.left && col < o.right;
      return state.scene?.objects.find((o) => near(o) && tester.isPointInPath(outlinePath(state.scene, o), col, row, "evenodd"));
    },
  };
})();
